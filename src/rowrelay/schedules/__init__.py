"""What ticks a job: Cloud Scheduler in the cloud, a thread elsewhere."""
