"""Recordings, and the front ends that turn them into frames.

The modules that import a speech library are themselves imported only when there is audio to make or decode.
"""

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 320
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE  # Frame i of a clip stands for the time from i to i + 1 of these.
SPEAKING_RATES = (175, 200, 225)  # Of synthetic speech, in words a minute.
