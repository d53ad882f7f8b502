"""OpenAI's speech route through its SDK, against `lamina speak`."""

import io
import json
import wave

import openai
import pytest

from serving import serving
from zoo.speech import MARKERS, write_outetts, write_vocoder

TEXT = "It's 21!"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    write_outetts(folder / "outetts.gguf", MARKERS)
    write_vocoder(folder / "vocoder.gguf")
    for name, codes in {"ann": [1, 2], "bob": [9, 8, 7]}.items():
        speaker = {"text": "Oh", "words": [{"word": "oh", "duration": 0.08, "codes": codes}]}
        (folder / f"{name}.json").write_text(json.dumps(speaker))
    return folder


@pytest.fixture(scope="module")
def flags(folder):
    return ["-m", folder / "outetts.gguf", "--vocoder", folder / "vocoder.gguf", "-c", 96]


@pytest.fixture(scope="module")
def say(lamina, folder, flags):
    with serving(lamina, *flags, "--speaker", folder / "ann.json", "--speaker", folder / "bob.json") as server:
        create = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0).audio.speech.create
        usual = {"model": "tts-1", "voice": "ann", "input": TEXT, "extra_body": {"seed": 3}}
        yield lambda **request: create(**usual | request).response


def frames_of(data):
    with wave.open(io.BytesIO(data)) as file:
        assert (file.getnchannels(), file.getsampwidth(), file.getframerate()) == (1, 2, 24000)
        return file.readframes(file.getnframes())


@pytest.mark.parametrize(("voice", "speaker"), [("ann", "ann"), ("bob", "bob"), ("alloy", "ann")])
def test_the_sound_is_that_of_the_command(lamina, folder, flags, say, voice, speaker):
    lamina("speak", *flags, "-s", 3, "-p", TEXT, "--speaker", folder / f"{speaker}.json", "-o", folder / "out.wav")
    expected = frames_of((folder / "out.wav").read_bytes())
    response = say(voice=voice, response_format="wav")
    assert frames_of(response.content) == say(voice=voice, response_format="pcm", speed=1.0).content == expected
    assert response.headers.get("Lamina-Ignored-Fields") == (None if voice == speaker else '"voice"')
    assert response.headers["Lamina-Passages-Cut-Off"] == "1"  # a random model finds no end


def test_compressed_formats(say):
    samples = len(say(response_format="pcm").content) // 2
    flac = say(response_format="flac").content
    assert (flac[:4], int.from_bytes(flac[22:26])) == (b"fLaC", samples)
    opus = say(response_format="opus").content
    assert (opus[:4], opus[28:36]) == (b"OggS", b"OpusHead")
    mp3 = say()
    assert (mp3.headers["Content-Type"], mp3.content[:2]) == ("audio/mpeg", b"\xff\xf3")  # MPEG-2, layer III


@pytest.mark.parametrize(
    ("field", "value"),
    [("speed", 2), ("response_format", "aac"), ("instructions", "Whisper"), ("input", "!"), ("input", "a " * 9000)],
    ids=lambda value: str(value)[:16],
)
def test_a_refusal_names_its_field(say, field, value):
    with pytest.raises(openai.BadRequestError) as caught:
        say(**{field: value})
    assert caught.value.param == field


def test_a_server_without_a_vocoder_says_so(server):
    assert "--vocoder" in server.post("/v1/audio/speech", {"input": TEXT}, 400).text
