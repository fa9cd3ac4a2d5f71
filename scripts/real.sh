# shellcheck shell=bash disable=SC2154
# Sourced by scripts/dev: checks the exported lessons on real Spark and Flink, and lists those engines' settings.

# The exit statuses of run.py.
same=0 different=1 not_comparable=3

# Sets `venv` to an environment that has the requirement $1, such as pyspark==4.3.0.
need_real_engine() {
  local requirement=$1 python=${WEIR_PYTHON:-python3}
  venv=$cache/real/${requirement/==/-}
  [ ! -f "$venv/.installed" ] || return 0
  at_least "$(version_of "$python")" 3.10 || die "the real engines need Python 3.10 or newer." "WEIR_PYTHON names another."
  say "Installing $requirement into $venv; this takes some minutes, once"
  { "$python" -m venv "$venv" && "$venv/bin/pip" install --quiet "$requirement"; } ||
    die "could not install $requirement." "It may not support this Python. WEIR_PYTHON names another, such as python3.11."
  touch "$venv/.installed"
}

# Arguments: a label, the exit statuses that pass, and a command that ends in run.py's verdict.
expect_verdict() {
  local label=$1 passing=$2 log=$exports/$1.log status=0 started=$SECONDS verdict
  shift 2
  PATH=$venv/bin:$PATH "$@" >"$log" 2>&1 || status=$?
  verdict=$(grep -E '^(SAME|DIFFERENT|NOT COMPARABLE):' "$log") || status=none
  printf '%-26s %3ss  %s\n' "$label" $((SECONDS - started)) "${verdict:-FAILED}"
  case " $passing " in
    *" $status "*) ;;
    *)
      tail -n 60 "$log" | sed 's/^/    /'
      failures="$failures $label"
      ;;
  esac
}

# Through the engine's own launcher, and then with a row of Weir's taken away, which the check has to notice.
check_launcher_and_control() {
  local folder=$1 engine=${venv##*/} flink
  if [ -x "$venv/bin/spark-submit" ]; then
    SPARK_LOCAL_IP=127.0.0.1 expect_verdict spark-submit $same spark-submit --master 'local[2]' "$folder/run.py" --check
  else
    flink=$(echo "$venv"/lib/*/site-packages/pyflink/bin/flink)
    expect_verdict flink-run $same "$flink" run --target local --python "$folder/run.py" --check
  fi
  cp -R "$folder" "$folder-altered"
  "$venv/bin/python" -c 'import json, sys; saved = json.load(sys.stdin); saved["rows"].pop(); print(json.dumps(saved))' \
    <"$folder/expected.json" >"$folder-altered/expected.json"
  expect_verdict "${engine%-*}-altered" $different python "$folder-altered/run.py" --check
}

check_on_real_engines() {
  local exports=$target/real failures="" launched="" lesson folder refusal venv
  at_least "$(version_of java)" 17 || die "the real engines need Java 17." "Install it, and put java on PATH."
  cargo build --bin weir
  rm -rf "$exports"
  mkdir -p "$exports"
  # shellcheck disable=SC2046
  [ $# -gt 0 ] || set -- $("$WEIR_BIN" lessons | cut -d ' ' -f 1)
  for lesson in "$@"; do
    folder=$exports/$lesson
    if ! refusal=$("$WEIR_BIN" export --lesson "$lesson" --out "$folder" 2>&1); then
      printf '%-26s       %s\n' "$lesson" "${refusal/#error:/NOT EXPORTED:}"
      case $refusal in *WEIR_UNSUPPORTED*) ;; *) failures="$failures $lesson" ;; esac
      continue
    fi
    need_real_engine "$(cat "$folder/requirements.txt")"
    expect_verdict "$lesson" "$same $not_comparable" python "$folder/run.py" --check
    # The first lesson of each engine that has rows to agree on.
    if grep -q '^SAME: the columns, [1-9]' "$exports/$lesson.log" && [ "${launched/"$venv"/}" = "$launched" ]; then
      launched="$launched $venv"
      check_launcher_and_control "$folder"
    fi
  done
  "${WEIR_PYTHON:-python3}" -B -m unittest discover --start-directory tests/real || failures="$failures tests/real"
  [ -z "$failures" ] || die "these failed:$failures" "The folders and logs are in $exports."
  say "Passed in ${SECONDS}s"
}

# Writes the lists in src/base/settings/keys/, from the versions that an export asks for.
list_real_settings() {
  local venv packages list=$target/settings.tsv
  have javac && at_least "$(version_of java)" 17 || die "listing the settings needs a JDK, 17 or newer."

  need_real_engine "$(grep -o 'pyspark==[0-9.]*' src/export/cluster/mod.rs)"
  packages=$(echo "$venv"/lib/*/site-packages)
  SPARK_LOCAL_IP=127.0.0.1 java -Duser.timezone=UTC scripts/ListSettings.java spark "$packages/pyspark/jars" >"$list"
  mv "$list" src/base/settings/keys/spark.tsv

  need_real_engine "$(grep -o 'apache-flink==[0-9.]*' src/export/cluster/mod.rs)"
  packages=$(echo "$venv"/lib/*/site-packages)
  java scripts/ListSettings.java flink "$packages/pyflink/lib" "$packages/pyflink/opt" >"$list"
  mv "$list" src/base/settings/keys/flink.tsv
  say "Wrote the lists. \`cargo test --lib settings\` names the keys that are still to be classified."
}
