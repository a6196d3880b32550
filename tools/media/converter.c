#include "media/converter.h"

#include <libswresample/swresample.h>

struct Converter {
    int rate;
    int n_channels;
    SwrContext *resampler; /* from the format below; NULL after a drain */
    int in_rate;
    int in_channels;
    int in_format;
    GArray *ready; /* each element is a frame of floats */
    guint n_taken;
};

Converter *converter_new(guint rate, guint n_channels)
{
    Converter *self = g_new0(Converter, 1);
    self->rate = (int)rate;
    self->n_channels = (int)n_channels;
    self->ready = g_array_new(FALSE, FALSE, n_channels * sizeof(float));
    return self;
}

void converter_free(Converter *self)
{
    swr_free(&self->resampler);
    g_array_unref(self->ready);
    g_free(self);
}

static float *ready_frame(const Converter *self, gsize index)
{
    return &g_array_index(self->ready, float, index * self->n_channels);
}

static int convert(Converter *self, uint8_t **planes, int n_frames)
{
    const guint before = self->ready->len;
    const int room = MAX(swr_get_out_samples(self->resampler, n_frames), 0);
    g_array_set_size(self->ready, before + room);
    uint8_t *to = (uint8_t *)ready_frame(self, before);
    const int count = swr_convert(self->resampler, &to, room, (const uint8_t **)planes, n_frames);
    g_array_set_size(self->ready, before + MAX(count, 0));
    return MIN(count, 0);
}

void converter_drain(Converter *self)
{
    if (self->resampler != NULL && self->in_rate != self->rate)
        convert(self, NULL, 0);
    swr_free(&self->resampler);
}

static int configure(Converter *self, const AVFrame *frame)
{
    converter_drain(self);
    self->in_rate = frame->sample_rate;
    self->in_channels = frame->ch_layout.nb_channels;
    self->in_format = frame->format;

    AVChannelLayout from;
    AVChannelLayout to;
    av_channel_layout_default(&from, self->in_channels);
    av_channel_layout_default(&to, self->n_channels);
    int result = swr_alloc_set_opts2(&self->resampler, &to, AV_SAMPLE_FMT_FLT, self->rate, &from,
                                     self->in_format, self->in_rate, 0, NULL);
    if (result < 0 || (result = swr_init(self->resampler)) < 0)
        swr_free(&self->resampler);
    return result;
}

int converter_add(Converter *self, const AVFrame *frame)
{
    if (self->resampler == NULL || frame->sample_rate != self->in_rate ||
        frame->ch_layout.nb_channels != self->in_channels || frame->format != self->in_format) {
        const int result = configure(self, frame);
        if (result < 0)
            return result;
    }
    return convert(self, frame->extended_data, frame->nb_samples);
}

gsize converter_take(Converter *self, float *frames, gsize max_frames)
{
    const gsize count = MIN(max_frames, self->ready->len - self->n_taken);
    if (count == 0)
        return 0;
    memcpy(frames, ready_frame(self, self->n_taken), count * self->n_channels * sizeof(float));
    self->n_taken += count;
    if (self->n_taken == self->ready->len) {
        g_array_set_size(self->ready, 0);
        self->n_taken = 0;
    }
    return count;
}
