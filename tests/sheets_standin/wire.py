"""Requests as a client of the Sheets API spells them."""


def post(sheets, tab, verb, **body):
    return sheets.call("POST", f"/v4/spreadsheets/{tab.spreadsheet_id}{verb}", body)


def get(sheets, tab, rest=""):
    return sheets.call("GET", f"/v4/spreadsheets/{tab.spreadsheet_id}{rest}")


def batch(sheets, tab, *requests):
    return post(sheets, tab, ":batchUpdate", requests=requests)


def read(sheets, tab, *filters, **options):
    return post(sheets, tab, "/values:batchGetByDataFilter", dataFilters=filters, **options)


def refusal(answer):
    status, body = answer
    assert status == 400
    return body["error"]["message"]


def box(top=None, bottom=None, left=None, right=None):
    names = "startRowIndex", "endRowIndex", "startColumnIndex", "endColumnIndex"
    ends = zip(names, (top, bottom, left, right), strict=True)
    return {name: index for name, index in ends if index is not None}


def band(dimension, index, count=1):
    return {"dimension": dimension, "startIndex": index, "endIndex": index + count}


def text_rows(*texts):
    return [{"values": [{"userEnteredValue": {"stringValue": text}}]} for text in texts]


def write(row, column, *texts):
    start = {"sheetId": 0, "rowIndex": row, "columnIndex": column}
    return {
        "updateCells": {"start": start, "rows": text_rows(*texts), "fields": "userEnteredValue"}
    }


def tag(tag_id, dimension, index, value="v"):
    metadata = {"metadataId": tag_id, "metadataKey": "k", "metadataValue": value}
    location = {"dimensionRange": band(dimension, index)} if dimension else {"sheetId": 0}
    metadata |= {"location": location, "visibility": "DOCUMENT"}
    return {"createDeveloperMetadata": {"developerMetadata": metadata}}


def untag(tag_id, dimension, index, value="v", **more):
    lookup = {
        "metadataId": tag_id,
        "metadataValue": value,
        "metadataLocation": {"dimensionRange": band(dimension, index)},
        "locationMatchingStrategy": "EXACT_LOCATION",
    }
    return {"deleteDeveloperMetadata": {"dataFilter": {"developerMetadataLookup": lookup | more}}}
