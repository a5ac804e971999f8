# An sdist, and a wheel built from that, work in a clean environment outside the checkout.
unset H2AD_ASSERTS
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python -m build --no-isolation --outdir "$work" . >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
python -m venv --without-pip "$work/venv"
pip --python "$work/venv/bin/python" install --quiet --no-compile "$work"/*.whl
export PATH=$work/venv/bin:$PATH
# Here the source folder comes before the installed package.
python -c 'import pyh2ad; pyh2ad.Estimator(pyh2ad.HybridArray((7, 11, 13), 16), "mbdnn")'
cd "$work"
pyh2ad-hil >/dev/null
pyh2ad simulate band --circle 5 --radius-m 0.25 --frequency 433e6 --snapshots 100000 --signal tone --seed 1
pyh2ad scan band --plot scan.png | grep -w ok
test -s scan.png
pyh2ad simulate line.sigmf-meta --angles 41 --seed 1
pyh2ad simulate vector.sigmf-meta --vector-sensor --polarization 30,60 --angles 41,20 --snapshots 4000 --seed 1
for run in line:likelihood line:mbdnn vector:likelihood vector:dnn; do
    pyh2ad estimate "${run%:*}.sigmf-meta" --method "${run#*:}" --json 2>/dev/null | python -c '
import json, sys, numpy
found = json.load(sys.stdin)
print(sys.argv[1], found["angles"])
assert abs(numpy.ravel(found["angles"])[0] - 41) < 2' "$run"
done
