import pytest

from controller import train
from controller.config import PRESETS, load_config
from firmware_protocol.errors import BadInput
from sim.catalogue import WORLDS, settings_class

CLEAN = "world:\n  kind: gripper\n  noise: 0.001\nlearner:\n  name: dsg\nmax_steps: 1000\n"


def load(folder, text, *overrides):
    (path := folder / "task.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(path, overrides)


@pytest.mark.parametrize("preset", sorted(set(PRESETS) & set(WORLDS)))
def test_a_preset_named_after_its_world_spells_out_the_defaults(preset):
    assert load_config(preset.title()).world == settings_class(preset)()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace(" ", "\xa0"),
        "--- # Bench 2\n" + CLEAN,
        CLEAN.replace("gripper", "Gripper").replace("dsg", "DSG"),
        CLEAN.replace("0.001", "1e-3").replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000").replace("0.001", "'.001'"),
        CLEAN.replace(":\n  name:", ":"),
        CLEAN + "link:\n",
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_config(tmp_path, text):
    assert load(tmp_path, text).model_dump() == load(tmp_path, CLEAN).model_dump()


@pytest.mark.parametrize("name", ["0043", "no", "1e3", "12:30"])
def test_a_name_stays_as_typed(tmp_path, name):
    assert load(tmp_path, f"link:\n  robot_id: {name}\n").link.robot_id == name


def test_gymnasium_options_get_their_types():
    overrides = ["world.options.is_slippery=False", "world.options.x=[1e-3, 2, '3', 4x4]"]
    options = load_config("gym:FrozenLake-v1", overrides).world.options
    assert options == {"is_slippery": False, "x": [0.001, 2, "3", "4x4"]}


def test_a_maze_path_is_relative_to_its_config_and_the_run_keeps_the_maze(here):
    (here / "lab").mkdir()
    (here / "lab" / "small.txt").write_bytes(b"S.G\n")
    config = load(here / "lab", "world:\n  kind: maze\n  file: small.txt\n")
    assert config.world.layout == "S.G\n"
    assert config.optimum() == 2


BOMB = "a: &a [1, 1]\n" + "".join(
    f"{chr(98 + n)}: &{chr(98 + n)} [{', '.join([f'*{chr(97 + n)}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("noise", "nosie"), "line 3: world.nosie: .* Did you mean 'noise'"),
        (CLEAN.replace("world", "World"), "line 1: World: .* Did you mean 'world'"),
        (CLEAN + "max_steps: 5\n", "line 7: max_steps: .* twice"),
        (CLEAN.replace("0.001", "-1"), "line 3: world.noise: .* greater than or equal to 0"),
        (CLEAN.replace("0.001", "nan"), "line 3: world.noise: .* finite"),
        (CLEAN.replace("0.001", "0,001"), "line 3: world.noise: .* number.* '0,001'"),
        (CLEAN.replace("1000", "yes"), "line 6: max_steps: .* integer"),
        (CLEAN.replace("noise: 0.001", "jitter: 1"), "world: jitter .* cannot exceed stride"),
        (CLEAN.replace("gripper", "griper"), "line 2: world.kind: .* Did you mean 'gripper'"),
        (CLEAN.replace("  kind: gripper\n", ""), "line 1: world: needs a key 'kind'"),
        (CLEAN.replace("  noise", "\tnoise"), "line 3: .* not tabs"),
        ("Bench 2\n" + CLEAN, "line 2: this is not YAML.* title"),
        (CLEAN + "link: 3\n", "line 7: link: should hold keys"),
        (CLEAN.encode() + b"# \xe9\n", "UTF-8"),
        ("", "no settings"),
        (BOMB, "limit"),
        ("a: &a [*a]\n", "limit"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 4000}]\n", "5,000,000 characters"),
        (f"a: &a {'x' * 20_000}\nb: [{'{*a : 1}, ' * 1000}]\n", "5,000,000 characters"),
        ("a: " + "[" * 100_000, "limit"),
        ("#" * 6_000_000, "limit"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_bad_file_is_refused_by_file_line_and_key(tmp_path, text, complaint):
    with pytest.raises(BadInput, match=complaint) as refusal:
        load(tmp_path, text)
    assert "task.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("task", "options", "complaint"),
    [
        ("griper", {}, "Did you mean 'gripper'"),
        (None, {}, "Name a task"),
        ("gripper", {"learner": "dgs"}, "Did you mean 'dsg'"),
        ("gripper", {"learner": "shortest-path"}, "'hand' is continuous. Try --learner auto"),
        ("gripper", {"learner": "dsg", "settings": ["learner.bta=1"]}, "Did you mean 'beta'"),
        ("gripper", {"learner": "dsg", "settings": ["learner.beta=2"]}, "learner.beta: .* to 1"),
        ("gripper", {"settings": ["world.slip=0.1"]}, "command line: world.slip: .* no such key"),
        ("gripper", {"settings": ["world.stride"]}, "KEY=VALUE"),
        ("gripper", {"settings": ["world.stride.x=1"]}, "single value"),
        ("gripper", {"episodes": 0}, "episodes: .* greater than or equal to 1"),
        ("h-maze", {"settings": ["world.start=[50, 1]"]}, "outside"),
        ("gym:Nothing-v0", {}, "Nothing"),
        ("gym:Pendulum-v1", {"settings": ["robot.action_levels=1"]}, "robot.action_levels"),
        ("gym:Blackjack-v1", {"settings": ["robot.sensors=a,b"]}, "2 of the 3 names"),
    ],
)
def test_a_bad_request_is_refused_before_a_run_is_made(here, task, options, complaint):
    with pytest.raises(BadInput, match=complaint):
        train(task, **options)
    assert not list(here.iterdir())


@pytest.mark.parametrize("test", ["!grip", "! grip", "! (block > 0.5)"])
def test_a_negation_that_yaml_would_drop_is_refused(tmp_path, test):
    with pytest.raises(BadInput, match=r"line 8: .* write 'not'"):
        load(tmp_path, f"{CLEAN}objective:\n  failure: {test}\n")
    with pytest.raises(BadInput, match=r"command line: .* write 'not'"):
        load(tmp_path, CLEAN, f"objective.failure={test}")


def test_an_override_that_is_not_yaml_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"objective.failure: this is not YAML.* in quotes"):
        load(tmp_path, CLEAN, 'objective.failure="left eye" > 1')
