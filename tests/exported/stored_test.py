"""Reads a stored archive of each layout, as it is and after edits.

`write_archives.py FOLDER everything` wrote them, under PyTorch 2.6.0 and 2.14.1.
"""

import io
import json
import os
import pickle
import tempfile
import unittest
import zipfile
from pathlib import Path

import torch

from ptconvert.cases import Case
from ptconvert.convert import Options, convert_module
from ptconvert.exported.convert import convert_exported
from ptconvert.exported.inputs import read_archive
from ptmobile.errors import InputError

STORED = Path(__file__).parent / "stored"
HOSTILE = "x\"]\n  def f(self): '{}\\"


class MakesFolder:
    """Unpickling this would make a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.makedirs, (self.path,)


def saved(value):
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


class StoredTests:
    version = graph_record = example_record = ""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with zipfile.ZipFile(STORED / f"{self.version}.pt2") as archive:
            self.records = {name: archive.read(name) for name in archive.namelist()}
        self.graph = json.loads(self.records[self.full_name(self.graph_record)])
        self.nodes = self.graph["graph_module"]["graph"]["nodes"]

    def full_name(self, record):
        return next(name for name in self.records if name.endswith(record))

    def node(self, target):
        return next(node for node in self.nodes if target in node["target"])

    def write(self, folder="", compression=zipfile.ZIP_STORED):
        self.records[self.full_name(self.graph_record)] = json.dumps(self.graph)
        with zipfile.ZipFile(self.folder / "model.pt2", "w", compression) as archive:
            for name, content in self.records.items():
                archive.writestr(folder + name, content)
        return self.folder / "model.pt2"

    def assert_matches_eager(self, path):
        exported = read_archive(path, "model.pt2", optimize=True)
        calls = torch.load(STORED / f"{self.version}.calls")
        cases = [Case("a call", "forward", args, (result,)) for args, result in calls]
        convert_module("model.pt2", exported.module, self.folder / "model.ptl", Options(), cases)
        return exported

    def refusal(self, path=None):
        with self.assertRaises(InputError) as caught:
            convert_exported(path or self.write(), "model.pt2", self.folder / "no.ptl", Options())
        self.assertFalse((self.folder / "no.ptl").exists())
        return str(caught.exception)

    def test_it_converts(self):
        exported = self.assert_matches_eager(STORED / f"{self.version}.pt2")
        self.assertEqual(exported.extra_files, {"note.txt": b"kept"})
        self.assertEqual([case.args[0].shape for case in exported.cases], [(2, 3, 5, 6)])

    def test_it_can_be_zipped_again(self):
        self.assert_matches_eager(self.write("model/", zipfile.ZIP_DEFLATED))

    def test_all_that_is_missing_is_named_at_once(self):
        self.node("conv2d")["target"] = "torch.ops.aten.conv_of_tomorrow.default"
        self.node("relu")["target"] = "torch.ops.aten.from_file.default"
        self.node("linear")["inputs"].append({"name": "fast", "arg": {"as_bool": True}})
        message = self.refusal()
        self.assertIn("aten::conv_of_tomorrow, in conv (Conv2d)", message)
        self.assertIn("aten::from_file, in", message)
        self.assertIn("aten::linear with the argument `fast`, in head (Linear)", message)

    def test_a_new_argument_that_is_none_is_dropped(self):
        self.node("linear")["inputs"].append({"name": "fast", "arg": {"as_none": True}})
        self.assert_matches_eager(self.write())

    def test_training_mode_is_refused(self):
        arguments = self.node("batch_norm")["inputs"]
        next(a for a in arguments if a["name"] == "training")["arg"] = {"as_bool": True}
        self.assertIn("call model.eval()", self.refusal())

    def test_a_pickle_runs_no_code(self):
        made = self.folder / "made"
        self.records[self.full_name(self.example_record)] = saved(((MakesFolder(made),), {}))
        exported = self.assert_matches_eager(self.write())
        self.assertEqual(exported.cases, [])
        self.assertIn("no example inputs", exported.notes[0])
        self.assertFalse(made.exists())

    def test_expressions_run_no_code(self):
        call = f"__import__('os').mkdir({str(self.folder / 'made')!r})"
        self.graph["guards_code"] = [call]
        self.assertIn("a condition on sizes", self.refusal())
        self.graph["guards_code"] = []
        sizes = self.graph["graph_module"]["graph"]["tensor_values"]["x"]["sizes"]
        sizes[0]["as_expr"]["expr_str"] = call
        self.assertIn("a condition on sizes", self.refusal())
        self.assertFalse((self.folder / "made").exists())

    def test_guards_are_checked(self):
        self.graph["guards_code"] = ["(L['x'].size()[0] % 4) != 3 and max(1, 2) == 2"]
        module = read_archive(self.write(), "model.pt2", optimize=True).module
        module(torch.ones(2, 3, 5, 6), torch.ones(2))
        with self.assertRaisesRegex(torch.jit.Error, r"exported for inputs where \(L\['x'\]"):
            module(torch.ones(3, 3, 5, 6), torch.ones(2))

    def test_names_stay_text(self):
        self.rename("head.weight", HOSTILE)
        signature = self.graph["graph_module"]["module_call_graph"][0]["signature"]
        signature["forward_arg_names"][0] = HOSTILE
        self.assert_matches_eager(self.write())
        model = torch.jit.load(self.folder / "model.ptl")
        with self.assertRaises(torch.jit.Error) as caught:
            model(torch.ones(9, 3, 5, 6), torch.ones(2))
        self.assertIn(f"Dimension 0 of `{HOSTILE}` is 9", str(caught.exception))

    def rename(self, old, new):
        for spec in self.graph["graph_module"]["signature"]["input_specs"]:
            if spec.get("parameter", {}).get("parameter_name") == old:
                spec["parameter"]["parameter_name"] = new
        self.edit_weights(lambda weights: weights.update({new: weights.pop(old)}))

    def test_damage_is_one_message(self):
        data = bytearray(self.write().read_bytes())
        data[data.index(b"graph_module")] ^= 1
        (self.folder / "damaged.pt2").write_bytes(data)
        self.assertIn("truncated or corrupt", self.refusal(self.folder / "damaged.pt2"))
        self.nodes.remove(self.node("conv2d"))
        self.assertIn("not a valid torch.export archive", self.refusal())
        self.graph["schema_version"]["major"] = 9
        self.assertIn("version 9 of torch.export's format", self.refusal())


class Flat(StoredTests, unittest.TestCase):
    version = "2.6"
    graph_record = "serialized_exported_program.json"
    example_record = "serialized_example_inputs.pt"

    def edit_weights(self, edit):
        weights = torch.load(io.BytesIO(self.records["serialized_state_dict.pt"]))
        edit(weights)
        self.records["serialized_state_dict.pt"] = saved(weights)

    def test_an_object_is_no_weight(self):
        self.edit_weights(lambda w: w.update({"head.bias": MakesFolder(self.folder / "made")}))
        self.assertIn("Python object", self.refusal())
        self.assertFalse((self.folder / "made").exists())


class Packaged(StoredTests, unittest.TestCase):
    version = "2.14"
    graph_record = "models/model.json"
    example_record = "sample_inputs/model.pt"

    def edit_weights(self, edit):
        record = self.full_name("model_weights_config.json")
        config = json.loads(self.records[record])
        edit(config["config"])
        self.records[record] = json.dumps(config)

    def test_a_pickled_weight_is_refused(self):
        def pickled(weights):
            entry = weights["head.bias"]
            entry["use_pickle"] = True
            record = self.full_name(f"weights/{entry['path_name']}")
            self.records[record] = pickle.dumps(MakesFolder(self.folder / "made"))

        self.edit_weights(pickled)
        self.assertIn("`head.bias` is a sparse tensor, a tensor subclass or", self.refusal())
        self.assertFalse((self.folder / "made").exists())

    def test_a_tensor_cannot_reach_past_its_record(self):
        self.edit_weights(lambda w: w["head.bias"]["tensor_meta"].update(strides=[{"as_int": 99}]))
        self.assertIn("not a valid torch.export archive", self.refusal())


if __name__ == "__main__":
    torch.set_num_threads(1)
    unittest.main()
