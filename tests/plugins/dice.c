#include "dice.h"

#include <math.h>

#include "common.h"

#define MOST_CHEAP_COUNT 6
#define MOST_SAMPLES 16000 /* in a buffer, over all channels */

/* Properties */

static double choose_number(GRand *rand, double least, double most)
{
    const double moderate = exp(g_rand_double_range(rand, -3, 4));
    const double choices[] = {least, most, moderate, moderate, least + moderate / 50};
    return fmin(fmax(PICK(rand, choices), least), most);
}

static gint64 choose_count(GRand *rand, gint64 least, gint64 most)
{
    const gint64 small = least + g_rand_int_range(rand, 0, g_test_slow() ? 20 : MOST_CHEAP_COUNT);
    return ONE_IN(rand, 4) ? least : g_test_slow() && ONE_IN(rand, 6) ? most : MIN(small, most);
}

static const char *choose_feature(GRand *rand)
{
    const EffcodeLayerKind *const *kinds = effcode_layer_kinds();
    const char *attached =
        kinds[g_rand_int_range(rand, 0, (int)g_strv_length((char **)kinds))]->attaches;
    const char *choices[] = {EFFCODE_PIXELS, EFFCODE_LUMA, attached, NULL};
    return PICK(rand, choices);
}

/* As in a launch line. */
static char *choose_text(GRand *rand, GParamSpec *spec, const char *owner)
{
    static const char *const endings[] = {".npy", ".csv", ".csr"};
    static const char *const lists[] = {"<0>", "<1,0>", "<1,1>", "<1,2,4>", "<31>", "< >"};
    const GType type = G_TYPE_FUNDAMENTAL(spec->value_type);
    if (type == G_TYPE_BOOLEAN)
        return g_strdup(ONE_IN(rand, 2) ? "true" : "false");
    if (type == G_TYPE_ENUM) {
        const GEnumClass *all = G_PARAM_SPEC_ENUM(spec)->enum_class;
        return g_strdup(all->values[g_rand_int_range(rand, 0, (int)all->n_values)].value_nick);
    }
    if (type == G_TYPE_DOUBLE)
        return g_strdup_printf("%.17g", choose_number(rand, G_PARAM_SPEC_DOUBLE(spec)->minimum,
                                                      G_PARAM_SPEC_DOUBLE(spec)->maximum));
    if (type == G_TYPE_UINT)
        return g_strdup_printf(
            "%" G_GINT64_FORMAT,
            choose_count(rand, G_PARAM_SPEC_UINT(spec)->minimum, G_PARAM_SPEC_UINT(spec)->maximum));
    if (type == G_TYPE_INT)
        return g_strdup_printf(
            "%" G_GINT64_FORMAT,
            choose_count(rand, G_PARAM_SPEC_INT(spec)->minimum, G_PARAM_SPEC_INT(spec)->maximum));
    if (type == G_TYPE_UINT64)
        return g_strdup_printf("%" G_GUINT64_FORMAT, ONE_IN(rand, 3)
                                                         ? G_PARAM_SPEC_UINT64(spec)->maximum
                                                         : G_PARAM_SPEC_UINT64(spec)->minimum);
    if (type == GST_TYPE_ARRAY)
        return g_strdup(PICK(rand, lists));
    g_assert_cmpstr(g_type_name(type), ==, g_type_name(G_TYPE_STRING));
    if (g_str_equal(spec->name, "input") || g_str_equal(spec->name, "feature"))
        return g_strdup(choose_feature(rand));
    return g_str_equal(spec->name, "location") ? g_strconcat(owner, PICK(rand, endings), NULL)
                                               : NULL;
}

void test_set_random_property(GRand *rand, GstElement *element, gboolean is_playing)
{
    g_autoptr(GPtrArray) specs = test_list_properties(element);
    for (guint i = specs->len; is_playing && i-- > 0;) {
        if ((G_PARAM_SPEC(specs->pdata[i])->flags & GST_PARAM_MUTABLE_PLAYING) == 0)
            g_ptr_array_remove_index(specs, i);
    }
    if (specs->len == 0)
        return;
    GParamSpec *spec = specs->pdata[g_rand_int_range(rand, 0, (int)specs->len)];
    g_autofree char *text = choose_text(rand, spec, GST_OBJECT_NAME(element));
    if (text == NULL)
        return;
    g_test_message("%s %s=%s", GST_OBJECT_NAME(element), spec->name, text);
    gst_util_set_object_arg(G_OBJECT(element), spec->name, text);
}

/* Caps */

static const char *choose_format(GRand *rand, GstElement *element)
{
    g_autoptr(GstCaps) caps = gst_pad_get_pad_template_caps(element->sinkpads->data);
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(caps, 0), "format");
    const int index = g_rand_int_range(rand, 0, (int)gst_value_list_get_size(formats));
    return g_value_get_string(gst_value_list_get_value(formats, index));
}

static int choose_side(GRand *rand)
{
    const int most[] = {4, 20, 50, 50, g_test_slow() ? 300 : 50};
    return g_rand_int_range(rand, 1, PICK(rand, most));
}

GstVideoInfo test_choose_video(GRand *rand, GstElement *element)
{
    static const int rates[][2] = {{30, 1},   {30, 1}, {0, 1},       {30000, 1001},
                                   {1, 3600}, {2, 1},  {G_MAXINT, 1}};
    const int *rate = PICK(rand, rates);
    const GstVideoFormat format = gst_video_format_from_string(choose_format(rand, element));
    const int width = choose_side(rand);
    GstVideoInfo info;
    gst_video_info_set_format(&info, format, width, choose_side(rand));
    info.fps_n = rate[0];
    info.fps_d = rate[1];
    if (ONE_IN(rand, 8))
        *(ONE_IN(rand, 2) ? &info.par_n : &info.par_d) = 1000;
    return info;
}

GstAudioInfo test_choose_audio(GRand *rand, GstElement *element)
{
    static const int rates[] = {8000, 8000, 8000, 11025, 16000, 48000, 1, 50, 1000, 768000};
    static const int channels[] = {2, 2, 2, 2, 3, 3, 4, 1, 7, 32};
    const GstAudioFormat format = ONE_IN(rand, 3)
                                      ? GST_AUDIO_FORMAT_F32
                                      : gst_audio_format_from_string(choose_format(rand, element));
    /* The last of each are costly. */
    const int n_choices = G_N_ELEMENTS(rates) - (g_test_slow() ? 0 : 2);
    const int rate = rates[g_rand_int_range(rand, 0, n_choices)];
    GstAudioInfo info;
    gst_audio_info_set_format(&info, format, rate, channels[g_rand_int_range(rand, 0, n_choices)],
                              NULL);
    return info;
}

/* Buffers */

static void overwrite_at_times(GRand *rand, GstBuffer *buffer)
{
    GstMapInfo map;
    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
    const int choice = g_rand_int_range(rand, 0, 16);
    for (gsize i = 0; i < map.size && choice < 3; i++)
        map.data[i] = choice == 0 ? 0 : choice == 1 ? 0xff : (guint8)g_rand_int(rand);
    gst_buffer_unmap(buffer, &map);
}

GstBuffer *test_make_random_frame(GRand *rand, const Rig *rig, guint t)
{
    GstBuffer *buffer = test_rig_frame(rig, t, ONE_IN(rand, 4) ? 6 : 0);
    overwrite_at_times(rand, buffer);
    return buffer;
}

GstBuffer *test_make_random_sound(GRand *rand, const GstAudioInfo *info, guint64 first)
{
    const int most = MIN(info->rate / 2 + 1, MOST_SAMPLES / info->channels);
    const int n_frames =
        ONE_IN(rand, 4) ? g_rand_int_range(rand, 0, 3) : g_rand_int_range(rand, 1, most + 1);
    const int n = n_frames * info->channels;
    const gboolean is_float = GST_AUDIO_INFO_IS_FLOAT(info);
    g_autofree double *wide = g_new(double, n + 1); /* or gint32, as the packer wants */
    for (int i = 0; i < n; i++) {
        const guint64 frame = first + i / info->channels;
        const double t = (double)frame, c = i % info->channels;
        const double value =
            0.2 * cos(c) * sin(0.3 * t) * sin(0.002 * t) +
            0.2 * sin(1 + 2 * c) * sin(0.0011 * t) * g_rand_double_range(rand, -1, 1);
        if (is_float)
            wide[i] = value;
        else
            ((gint32 *)wide)[i] = (gint32)(value * G_MAXINT32);
    }
    const gsize size = (gsize)n_frames * info->bpf;
    guint8 *bytes = g_malloc(size + 1);
    info->finfo->pack_func(info->finfo, 0, wide, bytes, n);
    GstBuffer *buffer = gst_buffer_new_wrapped_full(0, bytes, size + 1, 0, size, bytes, g_free);
    overwrite_at_times(rand, buffer);
    return buffer;
}
