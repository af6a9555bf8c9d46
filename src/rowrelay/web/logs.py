"""One JSON object a line on stdout, which Cloud Logging indexes by field."""

import json
import sys

from msgspec.structs import asdict

from rowrelay.errors import Outage, RelayError
from rowrelay.report import SliceReport

SEVERITIES = {"failed": "ERROR", "outage": "WARNING", "lease": "WARNING"}


def log_slice(report: SliceReport) -> None:
    message = (
        f"{report.job}: slice stopped ({report.stopped}) after writing "
        f"{report.rows_written:,} rows in {report.ms / 1000:.1f} s. {report.reason}"
    )
    _log(SEVERITIES.get(report.stopped, "INFO"), message.rstrip(), **asdict(report))


def log_refusal(path: str, error: RelayError) -> None:
    _log("WARNING" if isinstance(error, Outage) else "ERROR", f"POST {path}: {error}")


def _log(severity: str, message: str, **fields: object) -> None:
    # A single write, since the framework can turn each one into an entry of its own.
    sys.stdout.write(json.dumps({"severity": severity, "message": message, **fields}) + "\n")
    sys.stdout.flush()
