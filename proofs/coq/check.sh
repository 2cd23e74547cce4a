#!/usr/bin/env bash
# Usage: bash check.sh [FOLDER]      (default: the folder of this script)
#
# Compiles FOLDER/*.v and prints what each theorem of Theorems.v assumes.  coqc exits with 0 on an
# unfinished proof and on any axiom, so compiling alone would show nothing.
set -euo pipefail
export LC_ALL=C

# The axioms under the standard library's real numbers, and the excluded middle.
allowed=(
    ClassicalDedekindReals.sig_not_dec
    ClassicalDedekindReals.sig_forall_dec
    FunctionalExtensionality.functional_extensionality_dep
    Classical_Prop.classic
)

# Ways to assume, to give up, or to turn a check of the kernel off.  Comments are searched too.
forbidden='Admitted|Admit|admit|give_up|Abort|Axioms?|Parameters?|Conjectures?|Hypothes[ie]s|Variables?'
forbidden+='|Context|Declare|bypass_check|(Guard|Positivity|Universe) +Checking'

fail() {
    echo "coq: $*" >&2
    exit 1
}

[ $# -le 1 ] || fail "usage: bash check.sh [FOLDER]"
command -v coqc >/dev/null ||
    fail "coqc not found; install it with 'sudo apt-get install coq' or 'brew install coq'"
case $(coqc -print-version) in
    8.*) ;;
    *) fail "this needs Coq 8.16 to 8.20; from Rocq 9 on, the library and its axioms have other names" ;;
esac
folder=${1:-$(dirname "${BASH_SOURCE[0]}")}
[ -f "$folder/Theorems.v" ] || fail "no Theorems.v in $folder"

build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
cp -- "$folder"/*.v "$build"

# The search covers Certified/ too.  `exactattn check --coq` compiles that, and audits its axioms on each use.
if grep -rHnwE --include='*.v' "$forbidden" -- "$folder" >&2; then
    fail "forbidden word in the lines above"
fi
cd "$build"

order=$(coqdep -Q . ExactAttn -sort *.v)
for file in $order; do
    coqc -q -Q . ExactAttn "$file" || fail "${file#./} does not compile"
done

# coqc's own index of the file, so that no layout of the source can hide a theorem.
theorems=$(awk '$1 ~ /^(prf|thm|def)$/ { print ($3 == "<>" ? "" : $3 ".") $4 }' Theorems.glob)
[ -n "$theorems" ] || fail "Theorems.v states no theorem"

# Nothing is imported, so each axiom is printed with the name of its module.
mkdir audit
{
    echo "Require ExactAttn.Theorems."
    for name in $theorems; do
        echo "Redirect \"audit/$name\" Print Assumptions ExactAttn.Theorems.$name."
    done
} >audit/Audit.v
coqc -q -Q . ExactAttn audit/Audit.v || fail "Print Assumptions failed"

count=0
bad=0
for name in $theorems; do
    report=audit/$name.out
    [ -s "$report" ] || fail "no report on $name"
    # An entry starts in the first column; its type may run on over indented lines.
    used=$(awk '/^[^ ]/ && !/^(Axioms:|Closed under the global context)$/ { print $1 }' "$report" | sort)
    short=""
    extra=""
    for axiom in $used; do
        case " ${allowed[*]} " in
            *" $axiom "*) short+=" ${axiom##*.}" ;;
            *) extra+=" $axiom" ;;
        esac
    done
    count=$((count + 1))
    if [ -z "$extra" ]; then
        printf 'ok    %-36s%s\n' "$name" "${short:- no axioms}"
    else
        printf 'FAIL  %-36s unexpected axiom:%s\n' "$name" "$extra"
        bad=$((bad + 1))
    fi
done

[ "$bad" -eq 0 ] || fail "$bad of $count theorems rest on an unexpected axiom"
echo "coq: $count theorems checked"
