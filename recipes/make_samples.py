"""Make the synthetic clips in samples/, each beside its reference.

English is spoken by Piper's en_US-ljspeech voice, and French by espeak-ng.
Needs `pip install piper-tts` and the espeak-ng program.
"""

import io
import subprocess
import wave
from pathlib import Path

import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
ENGLISH = {
    "silicon-valley": "I am building an AI system in Silicon Valley.",
    "jane-visits": "Jane visits Africa in September.",
    "weather": "The forecast promises heavy rain in the morning and a clear sky by the evening.",
    "library": "Please return the books to the library before it closes on Friday.",
    "train": "The last train leaves the station at a quarter past eleven.",
    "garden": "She planted tomatoes, beans and sweet peas along the garden wall.",
    "cluster": "We moved the cluster from Kubernetes to Nomad last winter.",
    "journey": "They drove from Ljubljana to Dubrovnik in a single day.",
    "pharmacy": "The doctor replaced ibuprofen with naproxen for a week.",
    "harbour": "Gulls wheeled over the quay while the trawlers unloaded their catch.",
    "recipe": "Knead the dough, then leave it to rise in a warm bowl.",
    "hello": "Hello.",
}
FRENCH = {"jane-visite": "Jane visite l'Afrique en septembre."}


def save(folder: Path, name: str, text: str, audio: bytes) -> None:
    samples, rate = soundfile.read(io.BytesIO(audio))
    samples = 0.7 * soxr.resample(samples, rate, 16_000)
    soundfile.write(folder / f"{name}.flac", samples, 16_000)
    (folder / f"{name}.txt").write_text(f"{text}\n", encoding="utf-8")


def main() -> None:
    folder = Path(__file__).parent.parent / "samples"
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    repeatable = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    for name, text in ENGLISH.items():
        audio = io.BytesIO()
        with wave.open(audio, "wb") as file:
            voice.synthesize_wav(text, file, repeatable)
        save(folder, name, text, audio.getvalue())
    for name, text in FRENCH.items():
        command = ["espeak-ng", "-v", "fr", "-s", "140", "--stdout", text]
        save(folder, name, text, subprocess.run(command, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    main()
