"""The background of each status, as RGB, in every kind of sheet that has colours."""

STATUS_COLOURS = {
    "DONE": "D9EAD3",
    "ERROR": "F4CCCC",
    "UNKNOWN": "FCE5CD",
    "Processing...": "FFF2CC",
}
