"""Where a job keeps its record and entries: Firestore in the cloud, SQLite elsewhere."""
