"""The letter that starts each cell of a workbook's working copy."""


class Kind:
    TEXT = "t"  # also what only a format or an error code says, such as 00501 or #N/A
    NUMBER = "n"
    BOOLEAN = "b"
    DATE = "d"
    FORMULA = "f"  # followed by its last calculated value
    UNCALCULATED = "u"
