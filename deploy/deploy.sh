#!/usr/bin/env bash
# Sets up the function and all that it needs, changing only what differs. See docs/deploying.md.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=deploy/common.sh
source "$root/deploy/common.sh"

python_version=3.13
memory=${ROWRELAY_MEMORY:-512Mi}
apis=(artifactregistry cloudbuild cloudfunctions cloudresourcemanager cloudscheduler firestore iam
  logging run secretmanager sheets)

main() {
  read_arguments "deploy/deploy.sh PROJECT [REGION] [--dry-run]" "$@"
  check_jobs
  check_cloud
  enable_apis
  choose_region
  set_up_accounts
  set_up_firestore
  set_up_secrets
  deploy_function
  set_up_schedules
  set_up_expiry
  explain_next_steps
}

check_jobs() {
  [[ $memory =~ ^(512Mi|[124]Gi)$ ]] ||
    fail "ROWRELAY_MEMORY is \"$memory\". Set it to 512Mi, 1Gi, 2Gi or 4Gi."
  [[ -n ${ROWRELAY_PYTHON:-} ]] || make --silent -C "$root" install >&2
  upload=$(mktemp -d)
  trap 'rm -rf "$upload"' EXIT
  facts=$("${ROWRELAY_PYTHON:-$root/.venv/bin/python}" "$root/deploy/prepare.py" "$upload")
  timeout=$(fact timeout)
  [[ -z $dry_run ]] || trap - EXIT # the printed commands name the folder
}

fact() { sed -n "s/^$1$tab//p" <<<"$facts"; }

check_cloud() {
  local name
  operator=YOUR-ACCOUNT
  [[ -z $dry_run ]] || return 0
  operator=$(gcloud config get account --quiet 2>/dev/null) || true
  [[ -n $operator ]] || fail "gcloud is not signed in. Run: gcloud auth login"
  enabled_apis=$(ask config.name services list --enabled) ||
    fail "$operator cannot use the project $project. Check its id with: gcloud projects list"
  for name in $(fact secret); do
    [[ -n $(printenv "$name") || -n $(secret_version "$name") ]] ||
      fail "A job uses \${$name}, which is not set here and not stored yet. Run: export $name=..."
  done
}

enable_apis() {
  local api missing=()
  for api in "${apis[@]/%/.googleapis.com}"; do
    has_line "${enabled_apis:-}" "$api" || missing+=("$api")
  done
  ((${#missing[@]} == 0)) || change services enable "${missing[@]}"
}

# Two functions would share one store, and each would switch schedules that the other cannot see.
choose_region() {
  local deployed
  deployed=$(patiently deployed_regions)
  region=${region:-${deployed:-us-central1}}
  [[ ${deployed:-$region} == "$region" ]] ||
    fail "rowrelay is deployed in $deployed. To move it, first run: deploy/teardown.sh $project"
}

# grant MEMBER ROLE CONDITION GROUP RESOURCE [FLAG]
grant() {
  local held
  held=$(patiently bindings "${@:4}")
  # shellcheck disable=SC2086 # GROUP may be two words
  has_line "$held" "$1$tab$2" ||
    patiently change $4 add-iam-policy-binding "${@:5}" --member="$1" --role="$2" --condition="$3"
}

grant_in_project() { grant "serviceAccount:$(account "$1")" "$2" "${3:-None}" projects "$project"; }

# One account runs the function, one calls it for Scheduler, and one builds it.
set_up_accounts() {
  local accounts purpose role bucket='resource.name.startsWith("projects/_/buckets/'
  accounts=$(patiently ask email iam service-accounts list)
  for purpose in run call build; do
    has_line "$accounts" "$(account $purpose)" ||
      change iam service-accounts create "rowrelay-$purpose" --display-name="rowrelay ($purpose)"
  done
  role=$(own_roles | sed 1q)
  if [[ -z $role ]]; then
    role=rowrelay_schedules_$(date +%s) # a deleted role's id stays taken for weeks
    change iam roles create "$role" --title="rowrelay schedules" --stage=GA \
      --permissions="$(echo cloudscheduler.jobs.{enable,get,pause,run} | tr ' ' ,)"
  fi
  grant_in_project run "projects/$project/roles/$role"
  grant_in_project run roles/datastore.user
  grant_in_project build roles/logging.logWriter
  grant_in_project build roles/artifactregistry.writer
  grant_in_project build roles/storage.objectViewer "title=function-sources,expression=\
${bucket}gcf-v2-sources-\") || ${bucket}gcf-v2-uploads-\") || ${bucket}run-sources-\")"
}

# Nothing is ever queried, so an index would only cost storage and cap the rate of writes.
set_up_firestore() {
  local field
  case $(look type firestore databases describe) in
    FIRESTORE_NATIVE) ;;
    '') patiently change firestore databases create --location="$region" --type=firestore-native ;;
    *) fail "The database of $project is in Datastore mode. Deploy to another project." ;;
  esac
  for field in rowrelay_jobs/record rowrelay_entries/data rowrelay_entries/expires; do
    set -- "${field#*/}" --collection-group="${field%/*}"
    [[ $(look 'indexConfig.indexes.len()' firestore indexes fields describe "$@") == 0 ]] ||
      patiently change firestore indexes fields update "$@" --disable-indexes --async
  done
}

# Last, because a field takes one change at a time and its exemption needs a while.
set_up_expiry() {
  [[ -n $(look name firestore fields ttls list --collection-group=rowrelay_entries) ]] ||
    patiently change firestore fields ttls update expires --collection-group=rowrelay_entries \
      --enable-ttl --async
}

secret_version() {
  look 'state,name.basename()' secrets versions describe latest --secret="rowrelay-$1" |
    sed -n "s/^ENABLED$tab//p"
}

is_stored() {
  [[ -z $dry_run &&
    $(gcloud secrets versions access latest --secret="rowrelay-$1" --project="$project" --quiet 2>/dev/null) == "$2" ]]
}

# A value goes to gcloud on standard input, so it is in no command line and no file.
set_up_secrets() {
  local name value version
  secrets=''
  for name in $(fact secret); do
    [[ -n $(look name secrets describe "rowrelay-$name") ]] ||
      patiently change secrets create "rowrelay-$name" --labels=made-by=rowrelay
    value=$(printenv "$name") || true
    if [[ -n $value$dry_run ]] && ! is_stored "$name" "$value"; then
      change secrets versions add "rowrelay-$name" --data-file=- < <(printf %s "$value")
    fi
    grant "serviceAccount:$(account run)" roles/secretmanager.secretAccessor None \
      secrets "rowrelay-$name"
    version=$(secret_version "$name")
    secrets+="${secrets:+,}$name=rowrelay-$name:${version:-latest}"
  done
}

# Each request has an instance to itself: a slice never holds up a pause or another job's tick,
# and a row that kills its process takes no other job with it.
deploy_function() {
  local flags variables build caller
  flags=(--gen2 --region="$region" --runtime="python${python_version/./}" --entry-point=relay
    --trigger-http --no-allow-unauthenticated --service-account="$(account run)"
    --build-service-account="projects/$project/serviceAccounts/$(account build)"
    --timeout="${timeout}s" --cpu=1 --memory="$memory"
    --concurrency=1 --max-instances=$((4 + 2 * $(fact job | wc -l))))
  if [[ -n $secrets ]]; then flags+=(--set-secrets="$secrets"); else flags+=(--clear-secrets); fi
  variables="GOOGLE_CLOUD_PROJECT=$project,ROWRELAY_REGION=$region,ROWRELAY_TIMEOUT=$timeout"
  variables+=",ROWRELAY_JOBS=$(fact jobs_file),LOG_EXECUTION_ID=false"
  build=$(fact digest)-$(cksum <<<"${flags[*]} $variables" | cut -d ' ' -f 1)

  set -- "$function_name" --region="$region"
  [[ $(look state,serviceConfig.environmentVariables.ROWRELAY_BUILD,stateMessages \
    functions describe "$@") == "ACTIVE$tab$build$tab" ]] ||
    change functions deploy "$function_name" "${flags[@]}" --source="$upload" \
      --set-env-vars="$variables,ROWRELAY_BUILD=$build"
  url=$(ask serviceConfig.uri functions describe "$@")
  url=${url:-https://FUNCTION-ADDRESS}

  for caller in "$(account call)" "$operator"; do
    [[ $caller == *.gserviceaccount.com ]] && caller=serviceAccount:$caller || caller=user:$caller
    grant "$caller" roles/run.invoker None "run services" "$@"
  done
}

set_up_schedules() {
  local schedules wanted='' name cron zone id state
  schedules=$(patiently own_schedules state,schedule,timeZone,httpTarget.uri,attemptDeadline)
  for name in $(fact job); do
    # The function switches this one, so an existing one keeps its state and a run goes on.
    schedule "rowrelay-$name" '* * * * *' Etc/UTC "$url/jobs/$name/tick" 0
    [[ -n $state ]] || switch pause "rowrelay-$name"
  done
  while IFS=$tab read -r -u 3 name cron zone && [[ -n $name ]]; do
    schedule "rowrelay-$name-every" "$cron" "$zone" "$url/jobs/$name/every" 5
    [[ $state != PAUSED ]] || switch resume "rowrelay-$name-every"
  done 3<<<"$(fact every)"
  # Paused rather than deleted: Google warns that a deleted job's name cannot be used again.
  while IFS=$tab read -r -u 3 id state _; do
    [[ $state != ENABLED ]] || has_line "$wanted" "$id" || switch pause "$id"
  done 3<<<"$schedules"
}

# schedule ID CRON ZONE URI RETRIES: leaves the job's earlier state in $state, empty if it is new.
schedule() {
  local found verb=create deadline=$((timeout + 30))s
  wanted+=$1$'\n'
  found=$(sed -n "s/^$1$tab//p" <<<"$schedules")
  state=${found%%"$tab"*}
  [[ -z $state ]] || verb=update
  [[ $state =~ ^(ENABLED|PAUSED)$ && $found == "$state$tab$2$tab$3$tab$4$tab$deadline" ]] ||
    patiently change scheduler jobs $verb http "$1" --location="$region" --schedule="$2" \
      --time-zone="$3" --uri="$4" --http-method=post --attempt-deadline="$deadline" \
      --max-retry-attempts="$5" --oidc-service-account-email="$(account call)" \
      --oidc-token-audience="$url"
}

switch() { patiently change scheduler jobs "$1" "$2" --location="$region"; }

explain_next_steps() {
  local first rowrelay=rowrelay
  first=$(fact job | sed -n 1p)
  command -v rowrelay >/dev/null || rowrelay=$(quoted "$root/.venv/bin/rowrelay")
  [[ -z $dry_run ]] || say $'\nNothing was run. A real run leaves out what is already in place.'
  cat >&2 <<END

1. Share each sheet, as an editor, with $(account run)
2. export ROWRELAY_URL=$url
3. $rowrelay doctor ${first:-NAME}
4. $rowrelay start ${first:-NAME}

For the status page: gcloud run services proxy $function_name --region=$region --project=$project
END
}

main "$@"
