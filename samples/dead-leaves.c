/* Writes a film of drifting "dead leaves" to standard output, as raw RGB.
 *
 *     dead-leaves WIDTH HEIGHT FRAMES
 *
 * Opaque leaves whose radii have the density 1 / r^3 look alike at every scale. So the film has the
 * edges, the 1 / f^2 spectrum and the heavy tails of natural scenes. The leaves lie on a few
 * sheets, which slide over each other along curves, and so in every direction. */
#include <glib.h>
#include <math.h>
#include <stdio.h>

#define N_SHEETS 4
#define LEAST_RADIUS 3.5 /* pixels */
#define MOST_RADIUS 150.0
#define FARTHEST_COVER 5.0 /* leaves over each point, on the sheet that hides the background */
#define COVER 0.3          /* and on each of the others */
#define TURN 0.03          /* radians a frame, by which a sheet's heading changes */
#define MAX_SIDE 16384

typedef struct {
    guint sheet;
    double x, y;   /* in the first frame */
    double radius; /* along the leaf */
    double aspect; /* its width over its length */
    double angle;
    double colour[3];
} Leaf;

typedef struct {
    int width;
    int height;
    float *pixels; /* [height, width, 3] */
} Canvas;

/* Leaves wrap round a field that is wider than the frame by a whole leaf. */
static double widen(int side)
{
    return side + 2 * MOST_RADIUS;
}

static Leaf pick_leaf(GRand *rand, guint sheet, const Canvas *canvas)
{
    Leaf leaf = {.sheet = sheet};
    leaf.x = g_rand_double_range(rand, 0, widen(canvas->width));
    leaf.y = g_rand_double_range(rand, 0, widen(canvas->height));
    leaf.radius = 1 / sqrt(g_rand_double_range(rand, pow(MOST_RADIUS, -2), pow(LEAST_RADIUS, -2)));
    leaf.aspect = g_rand_double_range(rand, 0.35, 1);
    leaf.angle = g_rand_double_range(rand, 0, G_PI);
    /* As in nature, brightness varies most, then blue against yellow, then red against green. */
    const double brightness = exp(g_rand_double_range(rand, -2.1, -0.2));
    const double yellow = g_rand_double_range(rand, -0.1, 0.55);
    const double red = g_rand_double_range(rand, -0.16, 0.2);
    leaf.colour[0] = brightness * (1 + red);
    leaf.colour[1] = brightness * (1 - red / 2);
    leaf.colour[2] = brightness * (1 - yellow);
    return leaf;
}

/* The farthest first. */
static GArray *scatter_leaves(const Canvas *canvas)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    GArray *leaves = g_array_new(FALSE, FALSE, sizeof(Leaf));
    for (guint sheet = 0; sheet < N_SHEETS; sheet++) {
        double area =
            (sheet == 0 ? FARTHEST_COVER : COVER) * widen(canvas->width) * widen(canvas->height);
        while (area > 0) {
            const Leaf leaf = pick_leaf(rand, sheet, canvas);
            g_array_append_val(leaves, leaf);
            area -= G_PI * leaf.radius * leaf.radius * leaf.aspect;
        }
    }
    return leaves;
}

static double wrap(double place, int side)
{
    return place - widen(side) * floor(place / widen(side)) - MOST_RADIUS;
}

/* An ellipse, shaded across its width, with an edge one pixel wide. */
static void paint_leaf(const Canvas *canvas, const Leaf *leaf, double x, double y)
{
    const double reach = leaf->radius + 1;
    const double cosine = cos(leaf->angle);
    const double sine = sin(leaf->angle);
    for (int r = MAX((int)(y - reach), 0); r < MIN(y + reach, canvas->height); r++) {
        for (int c = MAX((int)(x - reach), 0); c < MIN(x + reach, canvas->width); c++) {
            const double along = (c - x) * cosine + (r - y) * sine;
            const double across = ((r - y) * cosine - (c - x) * sine) / leaf->aspect;
            const double distance = sqrt(along * along + across * across) + 1e-9;
            const double slope = sqrt(along * along + pow(across / leaf->aspect, 2)) / distance;
            const double cover = CLAMP(0.5 + (leaf->radius - distance) / (slope + 1e-9), 0, 1);
            const double shade = 1 + 0.15 * across / leaf->radius;
            float *pixel = canvas->pixels + 3 * ((gsize)r * canvas->width + c);
            for (int k = 0; k < 3 && cover > 0; k++)
                pixel[k] += (float)(cover * (shade * leaf->colour[k] - pixel[k]));
        }
    }
}

static void paint_frame(const Canvas *canvas, const GArray *leaves, guint t)
{
    for (gsize i = 0; i < 3 * (gsize)canvas->width * canvas->height; i++)
        canvas->pixels[i] = 0.2F;
    for (guint i = 0; i < leaves->len; i++) {
        const Leaf *leaf = &g_array_index(leaves, Leaf, i);
        /* Each sheet goes round a circle, the nearer the faster. */
        const double speed = 0.3 + 0.45 * leaf->sheet; /* pixels a frame */
        const double heading = 2.4 * leaf->sheet + (leaf->sheet % 2 == 0 ? TURN : -TURN) * t;
        paint_leaf(canvas, leaf, wrap(leaf->x + speed / TURN * cos(heading), canvas->width),
                   wrap(leaf->y + speed / TURN * sin(heading), canvas->height));
    }
}

int main(int argc, char **argv)
{
    guint64 numbers[3] = {0};
    gboolean is_valid = argc == 4;
    for (int i = 0; i < 3 && is_valid; i++)
        is_valid = g_ascii_string_to_unsigned(argv[i + 1], 10, 1, i < 2 ? MAX_SIDE : G_MAXINT,
                                              &numbers[i], NULL);
    if (!is_valid) {
        g_printerr("usage: dead-leaves WIDTH HEIGHT FRAMES >film.rgb\n");
        return 2;
    }
    const gsize n_samples = 3 * numbers[0] * numbers[1];
    g_autofree float *pixels = g_new(float, n_samples);
    g_autofree guint8 *bytes = g_malloc(n_samples);
    const Canvas canvas = {(int)numbers[0], (int)numbers[1], pixels};
    g_autoptr(GArray) leaves = scatter_leaves(&canvas);
    for (guint t = 0; t < numbers[2]; t++) {
        paint_frame(&canvas, leaves, t);
        for (gsize i = 0; i < n_samples; i++)
            bytes[i] = (guint8)lrintf(255 * CLAMP(pixels[i], 0, 1));
        if (fwrite(bytes, n_samples, 1, stdout) != 1)
            return 1;
    }
    return fflush(stdout) != 0;
}
