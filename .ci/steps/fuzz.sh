# A short seeded run of the firmware's fuzzer. `make fuzz` alone runs ten million inputs.
make fuzz FUZZ_RUNS=200000 FUZZ_SEED=1
