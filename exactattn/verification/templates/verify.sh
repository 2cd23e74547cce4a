#!/bin/sh
# Checks this bundle. It needs Python 3.11 or later, and uses Coq if that is installed. It changes nothing here.
set -eu
case $0 in */*) CDPATH= cd -- "${0%/*}" ;; esac
python=${PYTHON:-python3}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

echo "== The files are those that were written together"
"$python" -I -S -c '
import hashlib, pathlib, sys
listed = dict(line.split("  ")[::-1] for line in pathlib.Path("SHA256SUMS").read_text().splitlines())
for name, digest in listed.items():
    path = pathlib.Path(name)
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != digest:
        sys.exit(name + " is missing, or was changed")
# Whatever could be run or believed must be listed. Python would prefer a .pyc or a .so to the source.
code = [x for folder in ("checker", "coq") for x in pathlib.Path(folder).rglob("*") if x.is_file()]
for name in ["certificate.json", "theorem.tex", "verify.sh", *(x.as_posix() for x in code)]:
    if name not in listed and not name.rpartition("/")[2].startswith("."):
        sys.exit(name + " is not in the list; remove it, or get the bundle again")
' || fail "the files do not match SHA256SUMS"

# This folder comes last on the path, so that no file in it can stand in for the standard library.
echo "== The checker"
"$python" -B -I -S -c '
import runpy, sys
sys.path.append(".")
runpy.run_module("checker", run_name="__main__")
' certificate.json || fail "the checker did not accept certificate.json"

without_coq() {
    echo "VERIFIED by the checker alone: $*"
    exit 0
}
[ -f Certificate.v ] || without_coq "this bundle has no Coq file."
command -v coqc >/dev/null || without_coq "coqc was not found."
case $(coqc -print-version) in 8.*) ;; *) without_coq "the proof needs Coq 8.16 to 8.20." ;; esac

build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
cp -R coq/. Certificate.v axioms.txt "$build"
cd "$build"
echo "Require Interval.Float.Basic." >Probe.v
coqc -q Probe.v 2>/dev/null || without_coq "Coq Interval was not found."

echo "== coqc, which takes a minute or two"
ulimit -s "$(ulimit -H -s)" # Coq recurses once for each bit of a long number
modules=
for file in $(coqdep -Q . ExactAttn -sort Certificate.v); do
    file=${file#./}
    coqc -q -noglob -Q . ExactAttn "$file" >printed.txt || fail "coqc did not accept $file"
    modules="$modules -norec ExactAttn.$(echo "${file%.v}" | tr / .)"
done
# The last file was Certificate.v. Each name in its list of axioms starts a line.
grep -qx -e "Axioms:" -e "Closed under the global context" printed.txt || fail "Coq listed no axioms"
if sed 1d printed.txt | awk '/^[^ ]/ { print $1 }' | grep -vxF -f axioms.txt; then
    fail "the theorem rests on the axioms above, which are not in axioms.txt"
fi
if ! command -v coqchk >/dev/null; then
    echo "VERIFIED by the checker and coqc. coqchk was not found."
    exit 0
fi

echo "== coqchk"
coqchk -silent -bytecode-compiler yes -Q . ExactAttn $modules || fail "coqchk did not accept the proof"
echo "VERIFIED by the checker, coqc and coqchk."
