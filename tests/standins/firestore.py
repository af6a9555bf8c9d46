"""Google's own Firestore emulator."""

import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from tests.standins.process import Process

HOW_TO_INSTALL = (
    "These tests need Google's Firestore emulator: install Java and the gcloud CLI, "
    "then run `gcloud components install cloud-firestore-emulator`."
)


def find_jar():
    """The emulator beside the gcloud on PATH, or None if it or Java is missing."""
    gcloud = shutil.which("gcloud")
    if not (gcloud and shutil.which("java")):
        return None
    sdk = Path(gcloud).resolve().parents[1]
    jar = sdk / "platform/cloud-firestore-emulator/cloud-firestore-emulator.jar"
    return jar if jar.exists() else None


class Emulator(Process):
    """Use it in a `with` block."""

    def command(self):
        return [
            *("java", "-Duser.language=en", "-XX:TieredStopAtLevel=1", "-cp", find_jar()),
            "com.google.cloud.datastore.emulator.firestore.CloudFirestore",
            *("--host=127.0.0.1", f"--port={self.port}"),
        ]


@dataclass(frozen=True)
class Firestore:
    """An empty project on the emulator at `host`."""

    host: str
    project: str = field(default_factory=lambda: f"demo-{uuid.uuid4().hex[:12]}")

    @property
    def env(self):
        return {"FIRESTORE_EMULATOR_HOST": self.host, "GOOGLE_CLOUD_PROJECT": self.project}
