# The Cortex-M images, and fuzzing. Debian: gcc-arm-none-eabi libnewlib-arm-none-eabi
# qemu-system-arm clang.
CMAKE ?= MAKEFLAGS=-s $(firstword $(wildcard $(CURDIR)/$(BIN)/cmake) cmake)
FUZZ_RUNS ?= 10000000
FUZZ_SEED ?= 1

.PHONY: firmware firmware-run ring ring-run fuzz

firmware:
	$(CMAKE) -S firmware_sim/ports/cortex_m7 -B build/firmware -DH2AD_WERROR=ON --log-level=WARNING
	$(CMAKE) --build build/firmware

# QEMU prints the port. One instruction takes one nanosecond of the board's clock.
firmware-run: firmware
	qemu-system-arm -M mps2-an500 -display none -monitor none -nic none -icount shift=0 \
		-serial pty -kernel build/firmware/board.elf

ring:
	$(CMAKE) -S firmware_sim/ports/cortex_m33 -B build/ring -DH2AD_WERROR=ON --log-level=WARNING
	$(CMAKE) --build build/ring

# It prints its track on this terminal.
ring-run: ring
	qemu-system-arm -M mps2-an505 -display none -monitor none -nic none -icount shift=0 \
		-serial stdio -kernel build/ring/board.elf

fuzz:
	$(CMAKE) -S firmware_sim/fuzz -B build/fuzz -DCMAKE_C_COMPILER=clang --log-level=WARNING
	$(CMAKE) --build build/fuzz
	rm -rf build/fuzz/corpus
	$(PYTHON) firmware_sim/fuzz/seeds.py build/fuzz/corpus
	build/fuzz/fuzz_board -runs=$(FUZZ_RUNS) -seed=$(FUZZ_SEED) -max_len=4096 -timeout=60 \
		-verbosity=0 -print_final_stats=1 -artifact_prefix=build/fuzz/ $(FUZZ_ARGS) build/fuzz/corpus
