# What deploy.sh and teardown.sh share. Written for bash 3.2, which macOS ships.
# Variables are in lower case, so that none can overwrite a job's secret in the environment.
# shellcheck shell=bash

project='' region='' dry_run=''
function_name=rowrelay
tab=$'\t'

say() { echo "$*" >&2; }
fail() { say "$*" && exit 1; }

# read_arguments USAGE ARGUMENT...
read_arguments() {
  local usage="Usage: $1" argument
  shift
  for argument in "$@"; do
    case $argument in
      -h | --help) echo "$usage" && exit ;;
      --dry-run) dry_run=1 ;;
      -*) fail "There is no option $argument. $usage" ;;
      *)
        [[ -z $region ]] || fail "$argument is one argument too many. $usage"
        if [[ -z $project ]]; then project=$argument; else region=$argument; fi
        ;;
    esac
  done
  [[ -n $project ]] || fail "$usage"
  [[ $project =~ ^[[:lower:]][[:lower:][:digit:]-]{4,28}[[:lower:][:digit:]]$ ]] ||
    fail "\"$project\" is not a project's id. Take one from: gcloud projects list"
  [[ -z $region || $region =~ ^[[:lower:]]+-[[:lower:]]+[0-9]+$ ]] ||
    fail "\"$region\" is not a region. Give one such as us-central1 or europe-west1."
  [[ -n $dry_run ]] || command -v gcloud >/dev/null ||
    fail "This needs the gcloud CLI. Install it, then run: gcloud auth login"
}

# A word as it would be typed.
quoted() {
  local quote="'\\''"
  if [[ $1 =~ ^[[:alnum:]_./:=@,-]+$ ]]; then echo "$1"; else echo "'${1//\'/$quote}'"; fi
}

# Print a gcloud command and, unless this is a dry run, run it.
change() {
  local word line=gcloud
  set -- "$@" --project="$project" --quiet
  for word in "$@"; do line+=" $(quoted "$word")"; done
  echo "$line"
  [[ -n $dry_run ]] || gcloud "$@" >/dev/null
}

# ask FIELDS COMMAND...: a line of tab-separated fields for each resource. A dry run asks nothing.
ask() {
  [[ -n $dry_run ]] || gcloud "${@:2}" --format="value($1)" --project="$project" --quiet
}

# The same, for a resource that may not exist.
look() { ask "$@" 2>/dev/null || true; }

# A new account or API can take a minute or two to become usable.
patiently() {
  for _ in 1 2 3 4 5 6 7 8; do
    "$@" && return
    say "Trying again in 15 seconds."
    sleep 15
  done
  "$@"
}

has_line() { [[ $'\n'$1$'\n' == *$'\n'"$2"$'\n'* ]]; }

account() { echo "rowrelay-$1@$project.iam.gserviceaccount.com"; }

# bindings GROUP RESOURCE [FLAG]: who has which role on it. GROUP is like "run services".
bindings() {
  # shellcheck disable=SC2086 # GROUP may be two words
  ask bindings.members,bindings.role $1 get-iam-policy "${@:2}" --flatten='bindings[].members'
}

deployed_regions() {
  ask 'name.basename(),name.segment(3)' functions list --v2 | sed -n "s/^$function_name$tab//p"
}

own_roles() { ask 'name.basename()' iam roles list | sed -n '/^rowrelay_schedules_/p'; }

# own_schedules FIELDS: the Scheduler jobs that call as our account, each line starting with its id.
own_schedules() {
  ask "httpTarget.oidcToken.serviceAccountEmail,name.basename()${1:+,$1}" \
    scheduler jobs list --location="$region" | sed -n "s/^$(account call)$tab//p"
}
