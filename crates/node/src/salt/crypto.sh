#!/bin/sh
# ROLE. Prints `python PATH`, and then `works`, `missing REASON`, or `error REASON` if Salt does not load at all.
program=$(readlink -f "$(command -v "salt-$1")") || exit 0
case $program in
/opt/saltstack/salt/*) python=/opt/saltstack/salt/bin/python3 ;;
*) python=$(sed -n '1s/^#! *//p' "$program" | tr ' ' '\n' | grep -m 1 python) || exit 0 ;;
esac
echo "python $python"
cd / || exit
# For Python 2.6 and later. Salt hides the import's error, and fails only when it needs a cipher.
"$python" -B -W ignore -c '
import sys
def reason(): return "%s: %s" % (sys.exc_info()[0].__name__, sys.exc_info()[1])
try:
    import salt.crypt as crypt
except Exception:
    print("error " + reason())
    sys.exit()
if hasattr(crypt, "Cipher") or hasattr(crypt, "AES") and hasattr(crypt, "RSA") or getattr(crypt, "HAS_M2", False):
    print("works")
    sys.exit()
try:
    is_recent = hasattr(crypt, "HAS_CRYPTOGRAPHY")
    __import__(is_recent and "cryptography.hazmat.primitives.serialization" or "Crypto.Cipher.PKCS1_OAEP")
    print("missing salt.crypt has no cipher")
except Exception:
    print("missing " + reason())
' 2>/dev/null || true
