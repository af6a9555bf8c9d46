"""Who rowrelay is to Google Sheets, and what to tell a person when that is not enough."""

from functools import cache

import google.auth
from google.auth.credentials import Credentials

SCOPE = "https://www.googleapis.com/auth/spreadsheets"

SET_UP = """\
Google Sheets needs a service account; a plain gcloud login cannot reach it. To set one up:
  1. gcloud services enable sheets.googleapis.com iamcredentials.googleapis.com
  2. gcloud iam service-accounts create rowrelay-local
  3. Share the sheet, as Editor, with its ADDRESS: rowrelay-local@PROJECT.iam.gserviceaccount.com
  4. Either use a key:
       gcloud iam service-accounts keys create ~/rowrelay-key.json --iam-account=ADDRESS
       export GOOGLE_APPLICATION_CREDENTIALS=~/rowrelay-key.json
     or, if you have the Service Account Token Creator role on it:
       gcloud auth application-default login --impersonate-service-account=ADDRESS"""


@cache  # so that a token outlives the slice that fetched it
def find() -> Credentials:
    credentials: Credentials = google.auth.default(scopes=[SCOPE])[0]
    return credentials


def address(credentials: Credentials | None) -> str:
    return getattr(credentials, "service_account_email", "rowrelay's service account")
