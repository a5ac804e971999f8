#!/usr/bin/env bash
# Write one small file of each stored format into the current folder, with the pyh2ad on PATH.
# Run it once for a release, in tests/released/VERSION/files. It needs the train extra.
set -euo pipefail
hybrid=(--subarray-sizes 3,4 --subarrays 4)

pyh2ad simulate hybrid "${hybrid[@]}" --code wide --angles=-20,30 --snapshots 32 --blocks 3 --seed 1
pyh2ad simulate vector --vector-sensor --polarization 30,60 --angles 40,20 --snr-db 25 \
    --snapshots 64 --adc-bits 12 --seed 2
pyh2ad live "${hybrid[@]}" --angle 12 --rate 0 --snr-db 10 --snapshots 32 --blocks 6 --seed 3 \
    --record live --json >live.jsonl
pyh2ad estimate hybrid.sigmf-meta --track --json >hybrid.jsonl
pyh2ad estimate hybrid.sigmf-meta --track --csv >hybrid.csv
pyh2ad estimate vector.sigmf-meta --json >vector.jsonl

flawed=(--ula 4 --channel-phase-deg 180 --channel-gain-db 2 --flaw-seed 4 --snr-db 30)
pyh2ad simulate beacon.npy "${flawed[@]}" --angles 10 --seed 5
pyh2ad simulate uncalibrated.npy "${flawed[@]}" --angles=-37 --snapshots 32 --seed 6
pyh2ad calibrate beacon.npy --ula 4 --angle 10 --frequency 2.4e9 -o calibration.toml
rm beacon.npy

cat >bench.toml <<'END'
version = 1
stimulus = { kind = "emitter", angle = 23.0, gain_db = 0 }
budget = { latency_ms = 5000, bytes_per_second = 100 }

[tolerances]
noise_db = 4.5
gain_db = 3.5
shifter_deg = 11
bound_ratio = 2.5
bearing_deg = 0.6
arithmetic_deg = 0.002
retries_per_byte = 0.003
END
pyh2ad-hil "${hybrid[@]}" --bench bench.toml --seed 7 --report report.json --junit report.xml
sed -i 's|"port": ".*"|"port": "simulated"|' report.json

pyh2ad train model.onnx "${hybrid[@]}" --seed 8 --effort 0.02 --trials 50 \
    --manifest manifest.json --checkpoints .
pyh2ad train examples.npz "${hybrid[@]}" --seed 9 --examples 4

cat >study.toml <<'END'
title = "Two codes"
trials = 64
method = ["likelihood", "music"]
array = { subarray_sizes = [3, 4], subarrays = 4 }
code = ["zero", "wide"]
snr_db = { from = 0, to = 10, step = 10 }
END
python - <<'END'
import pyh2ad
from pyh2ad.array_files import load_calibration

hybrid = pyh2ad.HybridArray((3, 4), (4, 5), spacing=0.45, coherent=True)
pyh2ad.save_array(hybrid.with_phases(pyh2ad.steered_code(hybrid, 15)), "steered.toml")
pyh2ad.save_array(pyh2ad.VectorSensor((30, 60), physical_h=True), "vector.toml")
ula = pyh2ad.HybridArray.ula(4).with_calibration(load_calibration("calibration.toml"))
pyh2ad.save_array(ula, "calibrated.toml")
results = pyh2ad.sweep("study.toml", workers=1, checkpoint="study.csv.resume", progress=False)
results.to_csv("study.csv")
END
