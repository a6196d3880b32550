/* Synthetic sound for tests. Signals are [channels, frames]; free each with effcode_matrix_clear().
 * The same seed gives the same samples. */
#pragma once

#include "audio/filter-bank.h"

/* Independent Gaussian noise. */
EffcodeMatrix test_noise(guint n_channels, gsize n_frames, double rms, guint32 seed);

/* Talkers who speak at once, each at its own pitch: syllables of gliding harmonics under a formant,
 * with breath noise and pauses. Each has an RMS of 0.05. */
EffcodeMatrix test_talkers(guint n_talkers, gsize n_frames, guint rate, guint32 seed);

/* A well-conditioned mix without delay, in which every microphone hears every source. */
EcFilterBank *test_matrix_mix(guint n_mics, guint n_sources, guint32 seed);

/* Room responses for a compact array: a direct path, whose delay depends on the source and the
 * microphone, and a diffuse tail with a quarter of its energy that falls by 60 dB in `rt60` s. */
EcFilterBank *test_room_mix(guint n_mics, guint n_sources, guint rate, double rt60, guint32 seed);

/* `signal` through `filters`, computed plainly and in full, apart from the library's convolver. */
EffcodeMatrix test_filter(const EcFilterBank *filters, EffcodeMatrix signal);

/* [n_sources, n_frames]: each source alone, as microphone `mic` hears it through `mix`. */
EffcodeMatrix test_images(const EcFilterBank *mix, EffcodeMatrix sources, guint mic);
