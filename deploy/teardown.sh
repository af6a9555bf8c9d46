#!/usr/bin/env bash
# Removes what deploy.sh made, and stored state only when asked. See docs/deploying.md.
set -euo pipefail
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"

main() {
  local argument delete_state=''
  for argument in "$@"; do
    shift
    if [[ $argument == --delete-state ]]; then delete_state=1; else set -- "$@" "$argument"; fi
  done
  read_arguments "deploy/teardown.sh PROJECT [REGION] [--delete-state] [--dry-run]" "$@"
  remove_function
  remove_secrets
  remove_accounts
  if [[ -n $delete_state ]]; then
    change firestore bulk-delete --collection-ids=rowrelay_jobs,rowrelay_entries
  else
    say "The runs, the cache and the record of sends stay in Firestore. --delete-state removes them."
  fi
}

# or_example EXAMPLE COMMAND...: what the command finds or, in a dry run, the example.
or_example() { if [[ -n $dry_run ]]; then echo "$1"; else "${@:2}"; fi; }

remove_function() {
  local deployed ids id
  deployed=$(or_example "${region:-us-central1}" deployed_regions)
  [[ -z $deployed || ${region:-$deployed} == "$deployed" ]] ||
    fail "rowrelay is deployed in $deployed, not in $region. Leave the region out."
  region=${region:-${deployed:-us-central1}}
  # Schedules first, so that nothing goes on calling a function that is gone.
  ids=$(or_example rowrelay-NAME own_schedules)
  for id in $ids; do change scheduler jobs delete "$id" --location="$region"; done
  [[ -z $deployed ]] || change functions delete "$function_name" --region="$region"
}

remove_secrets() {
  local ids id
  ids=$(or_example rowrelay-SECRET ask 'name.basename()' secrets list --filter=labels.made-by=rowrelay)
  for id in $ids; do change secrets delete "$id"; done
}

remove_accounts() {
  local accounts held roles purpose member role
  held=$(bindings projects "$project")
  accounts=$(ask email iam service-accounts list)
  for purpose in run call build; do
    member=serviceAccount:$(account $purpose)
    roles=$(or_example ROLE sed -n "s/^$member$tab//p" <<<"$held" | sort -u)
    for role in $roles; do
      change projects remove-iam-policy-binding "$project" --member="$member" --role="$role" --all
    done
    if [[ -n $dry_run ]] || has_line "$accounts" "$(account $purpose)"; then
      change iam service-accounts delete "$(account $purpose)"
    fi
  done
  roles=$(or_example rowrelay_schedules_N own_roles)
  for role in $roles; do change iam roles delete "$role"; done
}

main "$@"
