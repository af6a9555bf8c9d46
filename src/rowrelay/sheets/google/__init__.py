"""A tab of a Google Sheet, addressed by its id alone so that renaming it changes nothing."""

from rowrelay.sheets.google.sheet import GoogleSheet

__all__ = ["GoogleSheet"]
