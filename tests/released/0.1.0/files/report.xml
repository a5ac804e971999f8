<?xml version="1.0" encoding="utf-8"?>
<testsuites>
  <testsuite name="pyh2ad-hil" tests="7" failures="0" errors="0" skipped="0" time="0.106">
    <testcase classname="pyh2ad-hil" name="link" time="0.013">
      <system-out>18,370,020 bytes/s, 0 retries in 18,432 bytes</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="arithmetic" time="0.055">
      <system-out>44 results of likelihood, crlb-ratio, crlb-weighted, music, capon, bartlett compared bit for bit</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="channels" time="0.003">
      <system-out>noise -40 dBFS ±1.4 dB, gain ±1.1 dB, stimulus 16 dB over the noise</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="wiring" time="0.005">
      <system-out>8 channels traced by nulling their subarrays</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="shifters" time="0.020">
      <system-out>28 shifters of 4 bits respond, at worst 6.8° off</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="bearings" time="0.009">
      <system-out>12 electronic bearings: 0.08° RMS, 2.38 × the bound</system-out>
    </testcase>
    <testcase classname="pyh2ad-hil" name="latency" time="0.001">
      <system-out>0.08 ms of 5000: 0.00 to capture, 0.00 to estimate</system-out>
    </testcase>
  </testsuite>
</testsuites>
