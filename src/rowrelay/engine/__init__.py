"""The slice loop and its rules. Imports no Google library and no adapter."""
