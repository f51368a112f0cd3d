import pytest

import gatheory as gt


def test_a_file_gives_the_same_record_as_python(experiment_file, ga):
    assert gt.load_experiment(experiment_file()) == ga


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# réglages de Zoë\n{text}".encode(),
        lambda text: text.upper().encode(),
        lambda text: text.title().encode(),
        lambda text: text.rstrip().replace(" = ", "\t=").encode(),
        lambda text: text.replace("0.005", "5e-3").replace('"', "'").encode(),
    ],
    ids=["bom", "crlf", "accents", "upper", "title", "spacing", "spelling"],
)
def test_files_as_people_save_them(save, experiment_file, ga, tmp_path):
    path = tmp_path / "expériences 2" / "RUN.TOML"
    path.parent.mkdir()
    path.write_bytes(save(experiment_file().read_text()))
    assert gt.load_experiment(str(path)) == ga


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(encoding, experiment_file):
    path = experiment_file()
    path.write_bytes(f"# é\n{path.read_text()}".encode(encoding))
    with pytest.raises(gt.GatheoryError, match="save it as UTF-8"):
        gt.load_experiment(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("population", "populaton", "unknown key 'populaton' (did you mean 'population'?)"),
        ("strength", "strenght", "[selection] unknown key 'strenght' (did you mean 'strength'?)"),
        ("[crossover]", "[crosover]", "did you mean 'crossover'?"),
        ("onemax", "one-max", "[problem] unknown kind 'one-max' (did you mean 'onemax'?)"),
        ('kind = "uniform"', "", "[crossover] missing key 'kind'"),
        ("length = 100", "", "[problem] missing key 'length'"),
        ("= 50", '= "50"', "population must be a whole number from 1 to 10,000,000; got '50'"),
        ("= 50", "= 50.5", "got 50.5"),
        ("= 50", "= true", "got True"),
        ("= 50", "= 0", "population must be a whole number from 1"),
        ("= 50", "= 50\nPopulation = 60", "given twice"),
        ("0.005", "nan", "mutation must be a number from 0 to 1 or BitFlip(...)"),
        ("0.005", "1.5", "got 1.5"),
        ("0.005", "-0.1", "got -0.1"),
        ("0.005", "0,005", "not valid TOML"),
        ("0.3", "inf", "strength must be a number from 0 to 1e20; got inf"),
        ("= 20", "= 20\nnoise = 3", "noise must be a table, written [noise]; got 3"),
        ('"uniform"', '"uniform"\nbias = 2', "bias must be a number from 0 to 1; got 2"),
        ('"onemax"', '"paramagnet"\nweights = [1, 2]', "one number per site (100); got 2"),
        ('"onemax"', '"paramagnet"\nweights = [1, nan]', "weights must be a list of numbers"),
        ('"onemax"', '"perceptron"\nmatch_population = 50', "below population (50); got 50"),
        ('"onemax"', '"perceptron"\nmatch_population = 9\nbatch = 3', "not both"),
        ('"onemax"', '"diploid"\ndominant_sites = 101', "at most length (100); got 101"),
    ],
)
def test_mistakes_are_named(old, new, message, experiment_file):
    path = experiment_file(old, new)
    with pytest.raises(gt.GatheoryError) as error:
        gt.load_experiment(path)
    assert message in str(error.value)
    assert str(path) in str(error.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(gt.GatheoryError, match=r"absent\.toml: No such file"):
        gt.load_experiment(tmp_path / "absent.toml")
