#include "support/films.h"

#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "transform/fft.h"

EffcodeMatrix test_power_law_image(gsize height, gsize width, double exponent, double deviation,
                                   guint32 seed)
{
    const gsize n = height * width;
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    g_auto(EffcodeMatrix) planes = effcode_matrix_new(2, 2 * n);
    for (gsize i = 2; i < 2 * n; i++) {
        const double frequency =
            hypot(ec_fft_frequency(i / 2 / width, height), ec_fft_frequency(i / 2 % width, width));
        planes.data[i] = (float)(effcode_random_normal(rand) * pow(frequency, -exponent / 2));
    }
    float *pixels = effcode_matrix_row(planes, 1);
    ec_fft_inverse(ec_fft_get_plane(height, width), planes.data, pixels);

    double power = 0;
    for (gsize i = 0; i < n; i++)
        power += (double)pixels[2 * i] * pixels[2 * i] / (double)n;
    const EffcodeMatrix image = effcode_matrix_new(height, width);
    for (gsize i = 0; i < n; i++)
        effcode_matrix_row(image, i / width)[i % width] =
            (float)(0.5 + (power > 0 ? pixels[2 * i] * deviation / sqrt(power) : 0));
    return image;
}

EffcodeMatrix test_panning_film(EffcodeMatrix image, gsize n_frames, gsize speed)
{
    const EffcodeMatrix film = effcode_matrix_new(n_frames, image.rows * image.columns);
    for (gsize t = 0; t < n_frames; t++) {
        for (gsize y = 0; y < image.rows; y++) {
            float *row = effcode_matrix_row(film, t) + y * image.columns;
            for (gsize x = 0; x < image.columns; x++)
                row[(x + t * speed) % image.columns] = effcode_matrix_row(image, y)[x];
        }
    }
    return film;
}

EffcodeFrame *test_film_frame(EffcodeMatrix film, gsize width, gsize t)
{
    const gsize height = film.columns / width;
    EffcodeFrame *frame = effcode_frame_new(width, height);
    frame->time = (gint64)t * 1000000000 / 30;
    frame->owner = g_new(guint16, film.columns);
    frame->release = g_free;
    frame->picture = (EffcodePicture){
        .colours = EFFCODE_COLOURS_GREY,
        .depth = 16,
        .components = {{frame->owner, height, width, 2 * (gssize)width, 2}},
    };
    effcode_picture_write_luma(&frame->picture, 0,
                               (EffcodeMatrix){effcode_matrix_row(film, t), height, width, width});
    return frame;
}

void test_attach_rows(EffcodeFrame *frame, const char *name, EffcodeMatrix rows)
{
    EffcodeFeature *feature =
        effcode_feature_new(name, effcode_layout_of_pixels(1, rows.rows, rows.columns), NULL);
    effcode_matrix_copy(effcode_feature_as_list(feature), rows);
    effcode_frame_attach(frame, feature);
}

GPtrArray *test_run_film(EffcodeLayer *layer, EffcodeMatrix film, gsize width)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)effcode_frame_free);
    for (gsize t = 0; t <= film.rows; t++) {
        g_autoptr(GError) error = NULL;
        if (t < film.rows)
            effcode_layer_push(layer, test_film_frame(film, width, t), &error);
        else
            effcode_layer_drain(layer, &error);
        g_assert_no_error(error);
        for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL;)
            g_ptr_array_add(frames, frame);
        g_assert_cmpuint(frames->len + effcode_layer_get_delay(layer), >=, MIN(t + 1, film.rows));
    }
    g_assert_cmpuint(frames->len, ==, film.rows);
    return frames;
}

EffcodeMatrix test_collect_feature(const GPtrArray *frames, const char *name)
{
    EffcodeMatrix all = {0};
    for (guint t = 0; t < frames->len; t++) {
        const EffcodeFeature *feature = effcode_frame_find(frames->pdata[t], name);
        g_assert_nonnull(feature);
        if (t == 0)
            all = effcode_matrix_new(frames->len, effcode_layout_count(feature->layout));
        g_assert_cmpuint(effcode_layout_count(feature->layout), ==, all.columns);
        memcpy(effcode_matrix_row(all, t), feature->data, all.columns * sizeof(float));
    }
    return all;
}
