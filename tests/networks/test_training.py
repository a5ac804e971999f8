import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from pyh2ad import Estimator, HybridArray, VectorSensor, simulate, steered_code, training
from pyh2ad.array_files import save_array
from pyh2ad.cli import group
from pyh2ad.networks import catalog, halves
from pyh2ad.networks.runtime import start

torch = pytest.importorskip("torch", reason="needs the train extra")
onnx = pytest.importorskip("onnx", reason="needs the train extra")

from pyh2ad.training import graph, loop, pipeline  # noqa: E402

SMALL = HybridArray((2, 3), 4)
SENSOR = VectorSensor((20, -45))
TINY = {"effort": 0.002, "trials": 5}


def cli(*arguments):
    result = CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_command_trains_quantizes_and_measures_a_model_that_works(tmp_path):
    array = HybridArray((3, 4), (6, 5), spacing=0.45)
    array = array.with_phases(steered_code(array, 15, bits=None))
    save_array(array, tmp_path / "array.toml")
    model, manifest = tmp_path / "tiny.onnx", tmp_path / "manifest.json"
    options = "--effort", 0.02, "--trials", 100, "--manifest", manifest, "--json"
    entry = json.loads(cli("train", model, "--array", tmp_path / "array.toml", *options))
    assert catalog.read_manifest(manifest) == {"tiny.onnx": entry}
    assert entry["accuracy"][-1]["share_over_1_deg"] < 0.05
    assert {path.name for path in tmp_path.iterdir()} == {"array.toml", model.name, manifest.name}
    onnx.checker.check_model(model, full_check=True)
    matrices = [t for t in onnx.load(model).graph.initializer if len(t.dims) == 2]
    assert {tensor.data_type for tensor in matrices} == {onnx.TensorProto.INT8}
    found = Estimator(array, "mbdnn", model=model)(simulate(array, [-33.3], 10, seed=1))
    assert found.angles == pytest.approx([-33.3], abs=0.2)
    with pytest.raises(FileExistsError, match="--force"):
        training.train(array, "mbdnn", model)


def test_an_interrupted_run_resumes_to_the_same_file(tmp_path):
    def interrupt(name, done, planned, loss):
        if done == 1:
            raise KeyboardInterrupt

    whole, path = tmp_path / "whole" / "model.onnx", tmp_path / "model.onnx"
    whole.parent.mkdir()
    training.train(SMALL, "mbdnn", whole, **TINY)
    with pytest.raises(KeyboardInterrupt):
        training.train(SMALL, "mbdnn", path, report=interrupt, **TINY)
    assert not path.exists()
    with pytest.raises(ValueError, match="another array, method, seed or effort"):
        training.train(SMALL, "mbdnn", path, seed=1, **TINY)
    epochs = []
    training.train(SMALL, "mbdnn", path, report=lambda _, done, *rest: epochs.append(done), **TINY)
    assert epochs == [1, 2]
    assert path.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 and no more", b"text"])
def test_a_damaged_checkpoint_is_refused(tmp_path, content):
    (tmp_path / "score.pt").write_bytes(content)
    with pytest.raises(ValueError, match=r"score\.pt: this checkpoint is damaged"):
        training.train(SMALL, "mbdnn", tmp_path / "model.onnx", checkpoints=tmp_path, **TINY)


def test_training_stops_early_and_keeps_the_best_weights():
    class Constant(loop.Trainable):
        def __init__(self):
            super().__init__()
            self.value = torch.nn.Parameter(torch.zeros(1))

        def loss(self, features, labels):
            return (self.value - labels).square().mean()

    def draw(count, index):
        """Training pulls the value to 10, past the validation set's 1."""
        labels = np.full(count, 10 if index else 1, np.float32)
        return training.Examples(labels, labels, labels, labels, labels)

    seen = []
    schedule = loop.Schedule(60, 2, 1, 0.1, "adam")
    network = loop.fit(Constant, draw, schedule, report=lambda at: seen.append(replace(at)))
    assert seen[-1].epoch == seen[-1].best_epoch + schedule.patience < schedule.epochs
    assert network.value.item() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("array", "method", "index"),
    [
        (SMALL, "mbdnn", 0),
        (HybridArray((7, 11), 4, spacing=0.4), "mbdnn-paper", 0),
        (SENSOR, "dnn", 0),
        (SENSOR, "dnn", 2),
        (SENSOR, "dnn-paper", 0),
        (SENSOR, "dnn-paper", 3),
    ],
)
def test_each_kind_of_network_learns_and_its_graph_computes_the_same(
    array, method, index, tmp_path
):
    part = pipeline.parts(array, method)[index]
    part = part._replace(
        schedule=replace(part.schedule, epochs=3, examples=256, batch=64, validation=256)
    )
    losses = []
    network, rounded = pipeline.fit_part(
        array, method, part, 0, tmp_path / "state.pt", lambda *report: losses.append(report[-1])
    )
    assert losses[-1] < losses[1]
    features = training.draw_examples(array, method, 40, 1, part.sources).features
    expected = network(torch.from_numpy(features)).detach().numpy()
    for weights, tolerance in (({}, 1e-5), (rounded, 2e-2)):
        model = graph.to_onnx([network], weights, features.shape[1])
        (outputs,) = start(model.SerializeToString()).run(None, {"features": features})
        assert np.median(np.abs(outputs - expected)) < tolerance * expected.std() + 1e-4


def test_the_sources_input_picks_one_of_several_networks():
    features = training.draw_examples(SENSOR, "dnn", 5).features
    untrained = [part.build() for part in pipeline.parts(SENSOR, "dnn")[:4]]
    session = start(graph.to_onnx(untrained, {}, features.shape[1]).SerializeToString())
    for sources, network in enumerate(untrained):
        (outputs,) = session.run(None, {"features": features, "sources": np.array(sources)})
        np.testing.assert_allclose(outputs, network(torch.from_numpy(features)).detach(), atol=1e-4)


def test_examples_can_be_exported(tmp_path):
    path = tmp_path / "examples.npz"
    cli("train", path, "--vector-sensor", "--polarization", "30,60", "--examples", 23)
    with np.load(path) as file:
        assert (file["version"], file["features"].shape) == (1, (23, 146))
        np.testing.assert_array_equal(file["labels"], np.isfinite(file["snr_db"]).sum(axis=1))


def own_network(weights):
    """One linear layer on each candidate's row."""
    columns, width = len(weights), halves(SMALL, "mbdnn").width
    own = graph.Graph("own", {})
    scores = own.node("MatMul", own.reshape("features", 0, -1, columns), own.constant(weights))
    own.nodes.append(onnx.helper.make_node("Identity", [scores], ["outputs"]))
    features = onnx.helper.make_tensor_value_info("features", 1, ["blocks", width])
    opsets = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model(
        own.proto("outputs", features), ir_version=8, opset_imports=opsets
    )


def test_a_network_of_ones_own(tmp_path):
    path, x = tmp_path / "own.onnx", simulate(SMALL, [52.0], 20, seed=2)
    most_evidence = np.eye(27)[-5]
    with pytest.raises(ValueError, match=r"outputs have shape \(2, 21\), not \(2, 7\)"):
        training.save_model(own_network(np.ones(9)), SMALL, "mbdnn", path)
    assert not path.exists()
    training.save_model(own_network(most_evidence), SMALL, "mbdnn", path)
    assert Estimator(SMALL, "mbdnn", model=path)(x).angles == pytest.approx([52], abs=0.2)
    training.save_model(own_network(most_evidence * np.nan), SMALL, "mbdnn", path, force=True)
    with pytest.raises(ValueError, match="output is not finite"):
        Estimator(SMALL, "mbdnn", model=path)(x)
