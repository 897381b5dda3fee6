"""`extract` on torch modules, against layers worked out by hand."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from alice_viz import InputError, extract
from alice_viz.models.torch_pass import full_precision

X = torch.randn(20, 4, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def read(model, data=X, **options):
    return extract(model, data, device="cpu", progress=False, **options)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected.detach() if isinstance(expected, torch.Tensor) else expected, atol=1e-5)


def convolutional():
    stages = [nn.Sequential(nn.Conv2d(n, n + 1, 3), nn.BatchNorm2d(n + 1), nn.ReLU(inplace=True)) for n in (3, 4, 5)]
    return nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(6, 3))


def test_an_in_place_activation_does_not_change_the_layer_before_it():
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(inplace=True), nn.Linear(5, 3))
    split = read(model, layers=["1", "0"], batch_size=7)
    assert list(split.layers) == ["0", "1"]
    assert_close(split.layers["0"], model[0](X))
    assert_close(split.layers["1"], model[0](X).relu())
    assert_close(split.logits, model(X))


def test_a_module_called_twice_is_read_at_its_last_call():
    shared = nn.Linear(4, 4)
    model = nn.Sequential(shared, nn.Tanh(), shared, nn.Linear(4, 2))
    assert_close(read(model, layers=["0"], batch_size=7).layers["0"], shared(shared(X).tanh()))


class Wrapping(nn.Module):
    def __init__(self, inner, wrap):
        super().__init__()
        self.inner, self.wrap = inner, wrap

    def forward(self, x):
        return self.wrap(self.inner(x[0] if isinstance(x, tuple) else x))


@pytest.mark.parametrize(
    "wrap", [lambda y: (y, y.sum()), lambda y: {"loss": y.sum(), "logits": y}, lambda y: {"out": y}]
)
def test_tuple_and_dict_outputs(wrap):
    first, head = nn.Linear(4, 5), nn.Linear(5, 3)
    split = read(nn.Sequential(Wrapping(first, lambda y: (y, None)), Wrapping(head, wrap)), layers=["0"], batch_size=7)
    assert_close(split.layers["0"], first(X))
    assert_close(split.logits, head(first(X)))


def test_a_final_softmax_is_not_applied_again():
    model = nn.Sequential(nn.Linear(4, 3), nn.Softmax(dim=1))
    assert_close(read(model).probabilities, model(X))
    model = nn.Sequential(nn.Linear(4, 1), nn.Sigmoid())
    assert_close(read(model).probabilities[:, 1:], model(X))


class Tokens(nn.Module):
    def __init__(self, padding_idx):
        super().__init__()
        self.embedding, self.mix, self.head = nn.Embedding(9, 6, padding_idx), nn.Linear(6, 5), nn.Linear(5, 2)

    def forward(self, input_ids, attention_mask=None):
        mask = (input_ids > 0).unsqueeze(-1)
        return self.head((self.mix(self.embedding(input_ids)) * mask).sum(1) / mask.sum(1))


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("batch_size", [1, 3, 8])
def test_padding_is_left_out_of_the_mean(masked, batch_size):
    model, texts = Tokens(None if masked else 0), [torch.randint(1, 9, (length,)) for length in (5, 1, 6, 2, 8, 3, 4)]

    def collate(batch):
        ids = nn.utils.rnn.pad_sequence(batch, batch_first=True)
        return {"input_ids": ids, "attention_mask": (ids > 0).long()} if masked else ids

    split = read(model, DataLoader(texts, batch_size, collate_fn=collate), layers=["mix"])
    assert_close(split.layers["mix"], torch.stack([model.mix(model.embedding(text)).mean(0) for text in texts]))


@pytest.mark.parametrize("batch_size", [1, 6, 100])
def test_default_layers_are_pooled_whatever_the_batch_size(batch_size):
    model, images = convolutional().eval(), torch.randn(13, 3, 10, 10)
    split = read(model, images, batch_size=batch_size)
    assert [layer.shape[1] for layer in split.layers.values()] == [4, 5, 6]
    for stop, layer in enumerate(split.layers.values(), 1):
        assert_close(layer, model[:stop](images).mean(dim=(2, 3)))


def test_every_row_passes_through_once_with_no_gradient():
    model, seen = convolutional(), []
    model[0].register_forward_hook(lambda module, inputs, output: seen.append((len(output), output.requires_grad)))
    read(model, torch.randn(13, 3, 10, 10), batch_size=5)
    assert seen == [(5, False), (5, False), (3, False)]


@pytest.mark.parametrize("failure", [None, "layer", "input"])
def test_the_model_is_left_as_it_was_found(failure):
    model, images = convolutional(), torch.randn(13, 2 if failure == "input" else 3, 10, 10)
    model[1].eval()
    state, modes, random = (
        copy.deepcopy(model.state_dict()),
        [m.training for m in model.modules()],
        torch.get_rng_state(),
    )
    if failure is None:
        read(model, images, batch_size=5)
    else:
        cause = r"no layer called 'fc'.*Choose from: .*0\.1" if failure == "layer" else r"shape \(13, 2, 10, 10\)"
        with pytest.raises(InputError, match=cause):
            read(model, images, layers=["fc"])
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert [module.training for module in model.modules()] == modes
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())
    assert torch.equal(torch.get_rng_state(), random)


def test_a_datasets_targets_are_positions_among_its_classes():
    data = TensorDataset(X, torch.arange(20) % 3)
    data.classes = ["1", "10", "2"]
    split = read(nn.Sequential(nn.Linear(4, 3)), data)
    assert (split.classes, split.labels.tolist()) == (("1", "10", "2"), [row % 3 for row in range(20)])


def test_a_shuffling_loader_is_read_in_its_datasets_order_and_a_sampler_is_refused():
    model, labels = nn.Sequential(nn.Linear(4, 3)), np.arange(20) % 3
    assert_close(read(model, DataLoader(X, 8, shuffle=True), labels=labels).logits, model(X))
    assert_close(read(model, DataLoader(X, 8, sampler=range(5, 20)), labels=labels[5:]).logits, model(X[5:]))
    for apart in ({"labels": labels}, {"ids": range(20)}):
        with pytest.raises(InputError, match="in another order"):
            read(model, DataLoader(X, 8, sampler=torch.utils.data.SubsetRandomSampler(range(20))), **apart)


@pytest.mark.parametrize("n_rows", [1, 20])
def test_a_sigmoid_for_each_class_is_refused(n_rows):
    with pytest.raises(InputError, match="Multi-label"):
        read(nn.Sequential(nn.Linear(4, 3), nn.Sigmoid()), X[:n_rows])


def test_small_positive_logits_are_no_sigmoids():
    model = nn.Sequential(nn.Linear(4, 3), nn.Hardtanh(0, 0.2))
    assert_close(read(model).logits, model(X))


class Recurrent(nn.Module):
    def __init__(self, transposes):
        super().__init__()
        self.transposes, self.embed, self.lstm, self.head = transposes, nn.Linear(4, 5), nn.LSTM(5, 6), nn.Linear(6, 3)

    def forward(self, x):
        return self.head(self.lstm(self.embed(x.transpose(0, 1) if self.transposes else x))[0][-1])


@pytest.mark.parametrize("transposes", [True, False])
@pytest.mark.parametrize("batch_size", [1, 4, 7])
def test_time_first_layers_are_averaged_over_time(transposes, batch_size):
    model, steps = Recurrent(transposes), torch.randn(15, 7, 4)
    loader = DataLoader(steps, batch_size, collate_fn=lambda rows: torch.stack(rows, dim=0 if transposes else 1))
    split = read(model, loader, layers=["embed", "lstm"])
    assert_close(split.layers["embed"], model.embed(steps).mean(1))
    assert_close(split.layers["lstm"], model.lstm(model.embed(steps.transpose(0, 1)))[0].mean(0))


class Attention(nn.Module):
    def __init__(self, batch_first):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=batch_first)
        self.embedding, self.encoder = (
            nn.Embedding(9, 8),
            nn.TransformerEncoder(layer, 2, enable_nested_tensor=batch_first),
        )
        self.batch_first, self.head = batch_first, nn.Linear(8, 2)

    def forward(self, ids):
        vectors = self.embedding(ids if self.batch_first else ids.T)
        encoded = self.encoder(vectors, src_key_padding_mask=ids == 0)
        return self.head(encoded[:, 0] if self.batch_first else encoded[0])


class Packing(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.head = nn.Embedding(9, 5, 0), nn.LSTM(5, 6), nn.Linear(6, 2)

    def forward(self, ids, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.embedding(ids), lengths, batch_first=True, enforce_sorted=False)
        return self.head(self.lstm(packed)[1][0][-1])


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("build", [lambda: Attention(True), lambda: Attention(False), Packing])
def test_a_padded_batch_gives_each_row_what_it_gets_alone(build):
    model, texts = build(), [torch.randint(1, 9, (length,)) for length in (3, 1, 2, 6, 8, 3, 4)]

    def collate(batch):
        ids, lengths = nn.utils.rnn.pad_sequence(batch, batch_first=True), torch.tensor(list(map(len, batch)))
        return (ids, torch.zeros_like(lengths), lengths) if isinstance(model, Packing) else ids

    alone, padded = (read(model, DataLoader(texts, size, collate_fn=collate)) for size in (1, 3))
    assert len(alone.layers) > 1 and list(alone.layers) == list(padded.layers)
    assert_close(padded.logits, alone.logits)
    for name, layer in alone.layers.items():
        assert_close(padded.layers[name], layer)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 3)

    def forward(self, x, mask=None):
        return self.head(x if mask is None else x * mask)


LABELS, MASK = torch.arange(20) % 3, (X > 0).float()
BATCHES = {
    "an index last": (lambda row: (X[row], LABELS[row], row), False),
    "an index first": (lambda row: (row, X[row], LABELS[row]), False),
    "an index between": (lambda row: (X[row], row, LABELS[row]), False),
    "a path": (lambda row: (X[row], LABELS[row], f"{row}.png"), False),
    "a mask": (lambda row: (X[row], MASK[row], LABELS[row]), True),
    "other keys": (lambda row: {"id": row, "path": "a.png", "image": X[row], "label": LABELS[row]}, False),
    "the arguments' keys": (lambda row: {"idx": row, "mask": MASK[row], "x": X[row], "target": LABELS[row]}, True),
}


@pytest.mark.parametrize("form", BATCHES)
def test_batches_that_are_triples_or_dictionaries(form):
    model, (item, masked) = Masked(), BATCHES[form]
    split = read(model, DataLoader([item(row) for row in range(20)], 8))
    assert_close(split.logits, model(X, MASK if masked else None))
    assert split.labels.tolist() == LABELS.tolist()


def two_layers():
    return nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Dropout(), nn.Linear(5, 3))


@pytest.mark.slow
def test_a_compiled_module_has_its_layers():
    model = two_layers()
    found, expected = read(torch.compile(model, backend="eager")), read(model)
    assert list(found.layers) == list(expected.layers)
    assert_close(found.layers["penultimate"], expected.layers["penultimate"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("form", ["script", "trace", "program", "module"])
def test_scripted_and_exported_modules_run_and_say_that_they_have_no_layers(caplog, form):
    model = two_layers().eval()
    forms = {
        "script": lambda: torch.jit.script(model),
        "trace": lambda: torch.jit.trace(model, X),
        "program": lambda: torch.export.export(model, (X[:3],)),
        "module": lambda: torch.export.export(model, (X[:2],), dynamic_shapes=({0: torch.export.Dim("n")},)).module(),
    }
    assert_close(read(forms[form](), batch_size=19).logits, model(X))
    assert "No layer of the model can be read" in caplog.text
    model = two_layers().append(nn.Softmax(dim=1)).eval()
    assert_close(read(forms[form]()).probabilities, model(X))
    model = two_layers().append(nn.Sigmoid()).eval()
    with pytest.raises(InputError, match="Multi-label"):
        read(forms[form]())


@pytest.mark.slow
def test_an_export_in_training_mode_is_refused():
    with pytest.raises(InputError, match="exported in training mode"):
        read(torch.export.export(two_layers(), (X,)))


def test_an_optional_argument_is_never_dropped_in_silence():
    model = Masked()
    assert_close(read(model, TensorDataset(X, MASK), labels=LABELS).logits, model(X, MASK))
    with pytest.raises(InputError, match="the labels or the model's argument 'mask'"):
        read(model, TensorDataset(X, LABELS % 2, LABELS))


class FeaturesFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(4, 5), nn.Linear(5, 3)

    def forward(self, x):
        return (features := self.body(x)), self.head(features)


def test_features_that_come_before_the_logits_are_no_classes():
    model = FeaturesFirst()
    assert_close(read(model, batch_size=7).logits, model(X)[1])


@pytest.mark.parametrize("before", [True, False])
def test_a_gpu_convolves_in_full_precision_and_is_left_as_it_was(monkeypatch, before):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", before)
    with pytest.raises(ZeroDivisionError), full_precision(torch.device("cuda")):
        assert not torch.backends.cudnn.allow_tf32
        raise ZeroDivisionError
    assert torch.backends.cudnn.allow_tf32 == before
