#include "draw/separation-report.h"

#include <effcode/activity.h>
#include <math.h>

#include "draw/axes.h"
#include "draw/heat-map.h"
#include "draw/theme.h"

/* Pixels. */
#define PAGE_WIDTH 1500
#define PLOT_LEFT 116
#define PLOT_WIDTH 1280
#define MARGIN 32
#define TITLE_HEIGHT 40
#define LINE_HEIGHT 26
#define HEADING_HEIGHT 36
#define AXIS_HEIGHT 30
#define LANE_HEIGHT 28
#define GAP 12

#define DECIBEL_RANGE 70
#define MAX_TIME_STEPS 12
/* Hz. Below this rate the sources are not voices. */
#define LOWEST_VOICE_RATE 2000

/* The page is drawn from the top down. */
typedef struct {
    const EcSeparationReport *report;
    EffcodeSpectrogramInfo sources;
    guint microphone; /* the one that is shown */
    double panel_height;
    EcColourMap map;
    GArray *time_ticks;
    GArray *frequency_ticks;
    cairo_t *cr;
    double y;
} Page;

static EcBox take_row(Page *page, double height)
{
    page->y += height;
    return (EcBox){PLOT_LEFT, page->y - height, PLOT_WIDTH, height};
}

static float find_peak(const EffcodeSpectrogram *spectrogram, guint channel)
{
    const EffcodeMatrix power = effcode_spectrogram_get_power(spectrogram, channel);
    float peak = 0;
    for (gsize r = 0; r < power.rows; r++) {
        for (gsize c = 0; c < power.columns; c++)
            peak = MAX(peak, effcode_matrix_row(power, r)[c]);
    }
    return peak;
}

/* One scale for all panels, which ends at a round level near their peak. */
static EcColourMap choose_scale(const Page *page)
{
    float peak = find_peak(page->report->before, page->microphone);
    for (guint channel = 0; channel < page->sources.n_channels; channel++)
        peak = fmaxf(peak, find_peak(page->report->after, channel));
    /* Columns that average whole words lie near their peak, and would glare. */
    const float headroom = page->sources.column_duration > 0.25 ? 10 : 0;
    const float top = peak > 0 ? 5 * floorf(10 * log10f(peak) / 5) + headroom : 0;
    return ec_colour_map_heat(top - DECIBEL_RANGE, top);
}

static guint source_in(const Page *page, guint channel)
{
    return page->report->select >= 0 ? (guint)page->report->select : channel;
}

static char *name_source(const Page *page, guint channel)
{
    return page->report->select == EFFCODE_SELECT_SPEAKING
               ? g_strdup("Speaker")
               : g_strdup_printf("Source %u", source_in(page, channel));
}

static char *describe_run(const Page *page)
{
    const EffcodeSeparatorStatus *status = &page->report->status;
    const EffcodeSpectrogramInfo input = effcode_spectrogram_get_info(page->report->before);
    const gboolean in_khz = input.rate >= 1000;
    g_autofree char *length = input.duration > 60 ? ec_format_clock(input.duration)
                                                  : g_strdup_printf("%.3g s", input.duration);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u channels into %u source%s  ·  %s at %g %s", input.n_channels,
                    status->n_sources, status->n_sources == 1 ? "" : "s", length,
                    in_khz ? input.rate / 1000.0 : input.rate, in_khz ? "kHz" : "Hz");
    if (status->method != EFFCODE_SEPARATOR_AUTO)
        g_string_append_printf(text, "  ·  method: %s",
                               effcode_separator_method_name(status->method));
    if (status->contrast > 0)
        g_string_append_printf(text, "  ·  estimated contrast: %.0f dB", status->contrast);
    return g_string_free(text, FALSE);
}

static void draw_header(Page *page)
{
    g_autofree char *run = describe_run(page);
    ec_draw_text(page->cr, take_row(page, TITLE_HEIGHT), EC_ALIGN_LEFT, ec_theme.title,
                 page->report->title);
    ec_draw_text(page->cr, take_row(page, LINE_HEIGHT), EC_ALIGN_LEFT, ec_theme.note, run);

    const char *problem = page->report->status.problem;
    if (problem != NULL) {
        take_row(page, GAP);
        const double height = ec_measure_paragraph(PLOT_WIDTH - 2 * GAP, ec_theme.warning, problem);
        const EcBox box = take_row(page, height + 2 * GAP);
        ec_fill_box(page->cr, box, ec_theme.radius, ec_theme.warning_panel);
        ec_draw_paragraph(page->cr, ec_box_inset(box, GAP, GAP), ec_theme.warning, problem);
    }
    take_row(page, GAP);
}

static void draw_heading(Page *page, const char *name, EcColour colour, const char *note)
{
    EcTextStyle style = ec_theme.heading;
    style.colour = colour;
    take_row(page, HEADING_HEIGHT - LINE_HEIGHT - 2);
    EcBox box = take_row(page, LINE_HEIGHT);
    take_row(page, 2);
    box.x += ec_draw_text(page->cr, box, EC_ALIGN_LEFT, style, name) + GAP;
    ec_draw_text(page->cr, box, EC_ALIGN_LEFT, ec_theme.note, note);
}

static EcBox draw_spectrogram(Page *page, const EffcodeSpectrogram *spectrogram, guint channel)
{
    const EcBox box = take_row(page, page->panel_height);
    ec_draw_axis(page->cr, box, EC_SIDE_LEFT, page->frequency_ticks);
    const EffcodeMatrix power = effcode_spectrogram_get_power(spectrogram, channel);
    if (power.rows == 0)
        return box;

    /* [bands from the top down, columns] */
    g_auto(EffcodeMatrix) decibels = effcode_matrix_new(power.columns, power.rows);
    for (gsize column = 0; column < power.rows; column++) {
        for (gsize band = 0; band < power.columns; band++)
            effcode_matrix_row(decibels, power.columns - 1 - band)[column] =
                10 * log10f(effcode_matrix_row(power, column)[band]);
    }
    /* The last column reaches past the end. */
    EcBox stretched = box;
    stretched.width *= (double)power.rows * page->sources.column_duration / page->sources.duration;
    cairo_save(page->cr);
    ec_trace_box(page->cr, box, ec_theme.radius);
    cairo_clip(page->cr);
    ec_draw_heat_map(page->cr, stretched, decibels, &page->map);
    cairo_restore(page->cr);
    return box;
}

/* Under what was drawn last. */
static void draw_time_axis(Page *page)
{
    ec_draw_axis(page->cr, take_row(page, 0), EC_SIDE_BOTTOM, page->time_ticks);
    take_row(page, AXIS_HEIGHT);
}

static void draw_before(Page *page)
{
    g_autofree char *name = g_strdup_printf("Microphone %u", page->microphone);
    draw_heading(page, name, ec_theme.heading.colour, "before separation");
    const EcBox box = draw_spectrogram(page, page->report->before, page->microphone);
    draw_time_axis(page);
    ec_draw_colour_bar(page->cr, (EcBox){box.x + box.width + 20, box.y, 14, box.height}, &page->map,
                       "dB");
}

static void draw_source(Page *page, guint channel)
{
    const guint source = source_in(page, channel);
    g_autofree char *name = name_source(page, channel);
    g_autofree char *note =
        page->report->select == EFFCODE_SELECT_SPEAKING
            ? g_strdup("whoever speaks")
            : g_strdup_printf("as heard at microphone %u", page->report->status.heard_at[source]);
    draw_heading(page, name, ec_series_colour(source), note);
    draw_spectrogram(page, page->report->after, channel);
}

/* A source's name, its turns, and their share of the time. */
static void draw_lane(Page *page, EcBox lane, guint channel)
{
    const double duration = page->sources.duration;
    g_autoptr(GArray) turns = effcode_activity_find_turns(page->report->after, channel);
    EcTextStyle style = ec_theme.tick;
    style.colour = ec_series_colour(source_in(page, channel));

    double share = 0;
    for (guint i = 0; i < turns->len; i++) {
        const EffcodeTurn turn = g_array_index(turns, EffcodeTurn, i);
        const double length = (turn.end - turn.start) / duration;
        const EcBox bar = {lane.x + lane.width * turn.start / duration, lane.y, lane.width * length,
                           lane.height};
        ec_fill_box(page->cr, ec_box_inset(bar, 0, 5), 3, style.colour);
        share += length;
    }
    g_autofree char *name = name_source(page, channel);
    g_autofree char *percent = g_strdup_printf("%.0f%%", 100 * share);
    ec_draw_text(page->cr, (EcBox){0, lane.y, lane.x - 9, lane.height}, EC_ALIGN_RIGHT, style,
                 name);
    ec_draw_text(page->cr, (EcBox){lane.x + lane.width, lane.y, 58, lane.height}, EC_ALIGN_RIGHT,
                 ec_theme.tick, percent);
}

static void draw_turns(Page *page)
{
    const guint n_lanes = page->sources.n_channels;
    take_row(page, GAP);
    draw_heading(page, "Who speaks when", ec_theme.heading.colour, "");
    const EcBox box = take_row(page, n_lanes * LANE_HEIGHT + GAP);
    ec_fill_box(page->cr, box, ec_theme.radius, ec_theme.panel);
    ec_draw_grid(page->cr, box, page->time_ticks);
    for (guint channel = 0; channel < n_lanes; channel++) {
        const double y = box.y + GAP / 2.0 + channel * LANE_HEIGHT;
        draw_lane(page, (EcBox){box.x, y, box.width, LANE_HEIGHT}, channel);
    }
}

static void draw_page(Page *page)
{
    take_row(page, MARGIN);
    draw_header(page);
    draw_before(page);
    for (guint channel = 0; channel < page->sources.n_channels; channel++)
        draw_source(page, channel);
    if (page->sources.rate >= LOWEST_VOICE_RATE)
        draw_turns(page);
    draw_time_axis(page);
    take_row(page, MARGIN - GAP);
}

static double locate_frequency(gconstpointer spectrogram, double hertz)
{
    return effcode_spectrogram_locate(spectrogram, hertz);
}

cairo_surface_t *ec_draw_separation_report(const EcSeparationReport *report)
{
    Page page = {.report = report, .sources = effcode_spectrogram_get_info(report->after)};
    const guint n_sources = page.sources.n_channels;
    page.microphone = report->status.heard_at[source_in(&page, 0)];
    page.panel_height = n_sources <= 3 ? 180 : n_sources <= 8 ? 120 : 72;
    page.map = choose_scale(&page);
    g_autoptr(GArray) time_ticks = ec_ticks_time(page.sources.duration, MAX_TIME_STEPS);
    g_autoptr(GArray) frequency_ticks =
        ec_ticks_frequency(page.sources.rate / 2.0, 1.5 * ec_theme.tick.size / page.panel_height,
                           locate_frequency, report->after);
    page.time_ticks = time_ticks;
    page.frequency_ticks = frequency_ticks;

    /* The height is known only once the page is drawn, so it is recorded first. */
    g_autoptr(cairo_surface_t) recording =
        cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, NULL);
    g_autoptr(cairo_t) recorder = cairo_create(recording);
    page.cr = recorder;
    draw_page(&page);

    cairo_surface_t *picture =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, PAGE_WIDTH, (int)page.y);
    g_autoptr(cairo_t) cr = cairo_create(picture);
    ec_set_colour(cr, ec_theme.background);
    cairo_paint(cr);
    cairo_set_source_surface(cr, recording, 0, 0);
    cairo_paint(cr);
    return picture;
}
