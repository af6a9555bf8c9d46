"""The stand-in against exchanges that gspread's authors recorded with Google."""

import json
import re
from collections import defaultdict

NOT_SERVED = re.compile(":append|NamedRange|namedRanges|mergeCells")
ACCESS = {403: "none", 404: "deleted"}


def recordings(shared_data):
    """The exchanges with each file, up to the first call that the stand-in does not serve."""
    by_file, cut = defaultdict(list), set()
    for line in (shared_data / "sheets-recorded.jsonl").read_text("utf-8").splitlines():
        exchange = json.loads(line)
        key = exchange["case"], re.match("/v4/spreadsheets/([^/:?]+)", exchange["path"])[1]
        if NOT_SERVED.search(exchange["path"] + json.dumps(exchange["body"])):
            cut.add(key)
        if key not in cut:
            by_file[key].append(exchange)
    return by_file


def with_googles_gids(exchange):
    """The body, asking for the id that Google chose at random for a new tab."""
    body, replies = exchange["body"], exchange["response"].get("replies", [])
    for number, reply in enumerate(replies):
        if "addSheet" in reply:
            gid = reply["addSheet"]["properties"]["sheetId"]
            body["requests"][number]["addSheet"]["properties"]["sheetId"] = gid
    return body


def test_every_reply_is_the_one_google_gave(sheets, shared_data):
    sheets.quota.off()
    replayed, differences = 0, []
    for (case, spreadsheet_id), exchanges in recordings(shared_data).items():
        names = (
            e["response"]["properties"]["title"] for e in exchanges if "sheets" in e["response"]
        )
        access = ACCESS.get(exchanges[0]["status"], "editor")
        sheets.add(spreadsheet_id=spreadsheet_id, name=next(names, ""), access=access)
        for exchange in exchanges:
            got = sheets.call(exchange["method"], exchange["path"], with_googles_gids(exchange))
            replayed += 1
            if got != (exchange["status"], exchange["response"]):
                differences.append((case, exchange["path"], got, exchange["response"]))
    assert differences == []
    assert replayed > 700
