"""A Google Cloud project that remembers what gcloud commands did to it.

Its resources have the shapes in the APIs' references. Like the real ones, it refuses to create
what exists or to change what does not.
"""

import base64
from collections import defaultdict
from dataclasses import dataclass

PROJECT = "demo-project"
OPERATOR = "operator@example.com"
URL = "https://rowrelay-abc-uc.a.run.app"
APIS = {"functions": "cloudfunctions", "scheduler": "cloudscheduler", "secrets": "secretmanager"}


class Refused(Exception):
    pass


@dataclass(frozen=True)
class Command:
    name: str
    operands: list[str]
    flags: dict[str, str]
    stdin: str = ""

    @classmethod
    def of(cls, name, words, stdin=""):
        rest = words[len(name.split()) :]
        flags = dict(word[2:].partition("=")[::2] for word in rest if word.startswith("--"))
        return cls(name, [word for word in rest if not word.startswith("--")], flags, stdin)

    @property
    def verb(self):
        return self.name.removesuffix(" http").rpartition(" ")[2]

    @property
    def changes(self):
        return self.verb not in ("access", "describe", "get", "get-iam-policy", "list")

    def __str__(self):
        return " ".join([self.name, *self.operands])


class Collection(dict):
    def __missing__(self, name):
        raise Refused(f"NOT_FOUND: {name}")

    def create(self, name, resource):
        if name in self:
            raise Refused(f"ALREADY_EXISTS: {name}")
        self[name] = resource

    def serve(self, verb, name=None):
        """The verbs that are the same for every kind of resource."""
        if verb == "list":
            return list(self.values())
        resource = self[name]
        if verb == "delete":
            del self[name]
        return resource


class Cloud:
    def __init__(self):
        self.account = OPERATOR
        self.apis = set()
        self.accounts, self.roles, self.secrets = Collection(), Collection(), Collection()
        self.functions, self.schedules, self.databases = Collection(), Collection(), Collection()
        self.policies = defaultdict(set)  # a resource's id -> (member, role)
        self.unindexed = set()
        self.expiring = set()

    def serve(self, command):
        """What the API would answer."""
        if command.name == "config get":
            return self.account
        if command.flags["project"] != PROJECT:
            raise Refused("PERMISSION_DENIED")
        if "iam-policy" in command.verb:
            return self._policy(command, *command.operands)
        group = command.name.split()[0]
        if group != "services" and f"{APIS.get(group, group)}.googleapis.com" not in self.apis:
            raise Refused(f"SERVICE_DISABLED: {group}")
        return getattr(self, f"_{group}")(command, *command.operands)

    def _services(self, command, *names):
        self.apis.update(names)
        return [{"config": {"name": name}} for name in self.apis]

    def _policy(self, command, resource):
        held = self.policies[resource]
        if command.changes:
            change = held.add if command.verb.startswith("add") else held.remove
            change((command.flags["member"], command.flags["role"]))
        members = defaultdict(list)
        for member, role in held:
            members[role].append(member)
        return {"bindings": [{"role": role, "members": members[role]} for role in members]}

    def _iam(self, command, name=None):
        match command.name:
            case "iam service-accounts create":
                email = f"{name}@{PROJECT}.iam.gserviceaccount.com"
                return self.accounts.create(email, {"email": email})
            case "iam roles create":
                permissions = command.flags["permissions"].split(",")
                role = {"name": f"projects/{PROJECT}/roles/{name}", "permissions": permissions}
                return self.roles.create(name, role)
        return (self.roles if "roles" in command.name else self.accounts).serve(command.verb, name)

    def _firestore(self, command, name=None):
        if command.name == "firestore databases create":
            return self.databases.create("(default)", {"type": "FIRESTORE_NATIVE"})
        database = self.databases["(default)"]
        field = f"collectionGroups/{command.flags.get('collection-group')}/fields/{name}"
        match command.name.removeprefix("firestore "):
            case "indexes fields update":
                self.unindexed.add(field)
            case "indexes fields describe":
                indexes = [] if field in self.unindexed else [{"queryScope": "COLLECTION"}]
                return {"name": field, "indexConfig": {"indexes": indexes}}
            case "fields ttls update":
                self.expiring.add(field)
            case "fields ttls list":
                return [{"name": field} for field in self.expiring]
        return database

    def _secrets(self, command, name=None):
        if command.name == "secrets create":
            labels = _pairs(command.flags["labels"])
            secret = {"name": f"projects/1/secrets/{name}", "labels": labels, "values": []}
            return self.secrets.create(name, secret)
        if command.name == "secrets versions add":
            return self.secrets[name]["values"].append(command.stdin)
        if name != "latest":
            return self.secrets.serve(command.verb, name)
        secret = self.secrets[command.flags["secret"]]
        if not secret["values"]:
            raise Refused("NOT_FOUND: latest")
        return {
            "name": f"{secret['name']}/versions/{len(secret['values'])}",
            "state": "ENABLED",
            "payload": {"data": base64.urlsafe_b64encode(secret["values"][-1].encode()).decode()},
        }

    def _functions(self, command, name=None):
        if command.verb == "deploy":
            variables = _pairs(command.flags["set-env-vars"])
            self.functions[name] = {
                "name": f"projects/{PROJECT}/locations/{command.flags['region']}/functions/{name}",
                "state": "ACTIVE",
                "serviceConfig": {"uri": URL, "environmentVariables": variables},
            }
        return self.functions.serve(command.verb, name)

    def _scheduler(self, command, name=None):
        flags = command.flags
        if command.verb == "create":
            path = f"projects/{PROJECT}/locations/{flags['location']}/jobs/{name}"
            self.schedules.create(name, {"name": path, "state": "ENABLED"})
        match command.verb:
            case "create" | "update":
                token = {"serviceAccountEmail": flags["oidc-service-account-email"]}
                self.schedules[name] |= {
                    "schedule": flags["schedule"],
                    "timeZone": flags["time-zone"],
                    "attemptDeadline": flags["attempt-deadline"],
                    "httpTarget": {"uri": flags["uri"], "oidcToken": token},
                }
            case "pause" | "resume":
                self.schedules[name]["state"] = "PAUSED" if command.verb == "pause" else "ENABLED"
        return self.schedules.serve(command.verb, name)


def _pairs(text):
    return dict(pair.split("=", 1) for pair in text.split(","))
