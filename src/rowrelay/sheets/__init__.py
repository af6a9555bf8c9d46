"""The sheets that a job can work on: Google Sheets, and CSV and XLSX files."""
