# Train every shipped model again: about 80 minutes of one core. It needs the train extra, and resumes.
TRAIN = $(BIN)/pyh2ad train --seed 1 --threads 1 --force --manifest models/manifest.json

.PHONY: models
models: build
	for method in mbdnn mbdnn-paper; do for sizes in 7,11,13 11,13,17; do \
	  $(TRAIN) models/$$method-$$(echo $$sizes | tr , -).onnx --method $$method \
	    --subarray-sizes $$sizes --subarrays 16 || exit; done; done
	for method in dnn dnn-paper; do \
	  $(TRAIN) models/$$method.onnx --method $$method --vector-sensor --polarization 30,60 || exit; done
