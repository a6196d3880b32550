/* Each lane is one block, so nothing crosses lanes. For that a tile's rows are stored by phase:
 * sample 8 e + p lies at [p][e], and the blocks at one offset are plain loads. The blocks of a
 * strip of eight rows share its vertical transforms, both ways. */
#include "kernels/shrinkage.h"

#include "kernels/dct.h"

#define ENTRIES (EC_TILE_COLUMNS + 2)
#define LINE (EC_CELL * ENTRIES)
#define N_CELL_ROWS (EC_TILE_ROWS + 2)
#define N_LINES (EC_CELL * N_CELL_ROWS)
#define GROUPS (EC_N_GROUPS * ENTRIES)
/* The last lane of a row's last vector reaches one entry further. Nothing uses its results. */
#define SPARE 16
#define AHEAD 2 /* rows that are prefetched */

#define EACH_OF_8(i) _Pragma("GCC unroll 8") for (int i = 0; i < 8; i++)

/* What the blocks' samples count for in the average: a Kaiser window with beta = 3. */
static const float window[EC_CELL] = {0.30F, 0.58F, 0.84F, 1, 1, 0.84F, 0.58F, 0.30F};

/* Eight rows, transformed down their columns. */
typedef struct {
    float seen[EC_CELL * LINE + SPARE];
    float guide[EC_CELL * LINE + SPARE];
    float sums[EC_CELL * LINE + SPARE];
    float weights[LINE + SPARE];
    float variances[GROUPS + SPARE];
    float base_variances[GROUPS + SPARE];
    float new_variances[GROUPS + SPARE];
} Strip;

/* It has a cell more than is written on every side. */
typedef struct {
    Strip strip;
    float seen[N_LINES * LINE];
    float guide[N_LINES * LINE];
    float sums[N_LINES * LINE];
    float weights[N_LINES * LINE];
    float variances[N_CELL_ROWS * GROUPS];
    float base_variances[N_CELL_ROWS * GROUPS];
    float new_variances[N_CELL_ROWS * GROUPS];
    float precisions[EC_N_FREQUENCIES];
    float biases[EC_N_FREQUENCIES];
    float own_weights[EC_N_FREQUENCIES];
    EcShrinkageRule rule;
    gsize row; /* the first cell that is written */
    gsize column;
    gsize n_rows;
    gsize n_columns;
} Tile;

G_STATIC_ASSERT(sizeof(Tile) <= EC_SHRINKAGE_SCRATCH * sizeof(float));

#define EACH_VECTOR(e, tile) for (gsize e = 0; e < (tile)->n_columns + 2; e += VEC_LANES)

VEC_INLINE void add_to(float *to, Vec v)
{
    vec_store(to, vec_load(to) + v);
}

/* Into and out of a tile */

VEC_INLINE void transpose_quads(float *to, gsize to_stride, const float *from, gsize from_stride)
{
    VecQuad q[4];
    for (int i = 0; i < 4; i++)
        memcpy(&q[i], from + i * from_stride, sizeof *q);
    const VecQuad pairs[4] = {__builtin_shufflevector(q[0], q[1], 0, 4, 1, 5),
                              __builtin_shufflevector(q[2], q[3], 0, 4, 1, 5),
                              __builtin_shufflevector(q[0], q[1], 2, 6, 3, 7),
                              __builtin_shufflevector(q[2], q[3], 2, 6, 3, 7)};
    for (int i = 0; i < 4; i += 2) {
        q[i] = __builtin_shufflevector(pairs[i], pairs[i + 1], 0, 1, 4, 5);
        q[i + 1] = __builtin_shufflevector(pairs[i], pairs[i + 1], 2, 3, 6, 7);
    }
    for (int i = 0; i < 4; i++)
        memcpy(to + i * to_stride, &q[i], sizeof *q);
}

/* [n][width] to [width][ENTRIES], with n rounded up to 4. */
VEC_INLINE void split(float *to, const float *from, gsize width, gsize n)
{
    for (gsize e = 0; e < n; e += 4) {
        for (gsize p = 0; p < width; p += 4)
            transpose_quads(to + p * ENTRIES + e, ENTRIES, from + e * width + p, width);
    }
}

VEC_INLINE void join(float *to, const float *from, gsize width, gsize n)
{
    for (gsize e = 0; e < n; e += 4) {
        for (gsize p = 0; p < width; p += 4)
            transpose_quads(to + e * width + p, width, from + p * ENTRIES + e, ENTRIES);
    }
}

static float *locate_line(const Tile *tile, EffcodeMatrix image, gsize line)
{
    const gssize y = (gssize)(tile->row * EC_CELL + line) - EC_CELL;
    return image.data + y * (gssize)image.stride + tile->column * EC_CELL;
}

/* A tile's rows are too short for the CPU to foresee the next. */
VEC_INLINE void prefetch_line(const Tile *tile, EffcodeMatrix image, gsize line)
{
    const float *row = locate_line(tile, image, line) - EC_CELL;
    for (gsize x = 0; x <= (tile->n_columns + 2) * EC_CELL; x += 2 * EC_CELL)
        __builtin_prefetch(row + x);
}

static void load_samples(const Tile *tile, float *to, EffcodeMatrix from, EffcodeMatrix base)
{
    const gsize n = (tile->n_columns + 2 + 3) / 4 * 4;
    for (gsize line = 0; line < (tile->n_rows + 2) * EC_CELL; line++) {
        const float *row = locate_line(tile, from, line) - EC_CELL;
        float difference[LINE];
        prefetch_line(tile, from, line + AHEAD);
        if (base.data != NULL) {
            prefetch_line(tile, base, line + AHEAD);
            const float *other = locate_line(tile, base, line) - EC_CELL;
            for (gsize x = 0; x < n * EC_CELL; x += VEC_LANES)
                vec_store(difference + x, vec_load(row + x) - vec_load(other + x));
            row = difference;
        }
        split(to + line * LINE, row, EC_CELL, n);
    }
}

/* Past the image, cells are like the nearest. */
static void load_variances(const Tile *tile, float *to, EffcodeMatrix from)
{
    for (gsize r = 0; r < tile->n_rows + 2; r++) {
        const float *row = effcode_matrix_row(from, CLAMP(tile->row + r, 1, from.rows) - 1);
        float cells[GROUPS];
        for (gsize e = 0; e < ENTRIES; e++) {
            const gsize column = CLAMP(tile->column + e, 1, from.columns / EC_N_GROUPS) - 1;
            memcpy(cells + e * EC_N_GROUPS, row + column * EC_N_GROUPS, sizeof(float[EC_N_GROUPS]));
        }
        split(to + r * GROUPS, cells, EC_N_GROUPS, ENTRIES);
    }
}

static void store_samples(Tile *tile, EffcodeMatrix to, EffcodeMatrix base)
{
    const gsize n = tile->n_columns * EC_CELL;
    for (gsize line = EC_CELL; line < (tile->n_rows + 1) * EC_CELL; line++) {
        float *sums = tile->sums + line * LINE;
        prefetch_line(tile, to, line + AHEAD);
        if (base.data != NULL)
            prefetch_line(tile, base, line + AHEAD);
        EACH_VECTOR (e, tile) {
            for (gsize i = e; i < LINE; i += ENTRIES)
                vec_store(sums + i, vec_load(sums + i) / vec_load(tile->weights + line * LINE + i));
        }
        float means[LINE];
        join(means, sums, EC_CELL, tile->n_columns + 1);
        float *restrict row = locate_line(tile, to, line);
        if (base.data == NULL) {
            memcpy(row, means + EC_CELL, n * sizeof(float));
            continue;
        }
        const float *other = locate_line(tile, base, line);
        for (gsize x = 0; x < n; x++)
            row[x] = other[x] + means[EC_CELL + x];
    }
}

static void store_variances(const Tile *tile, EffcodeMatrix to)
{
    for (gsize r = 0; r < tile->n_rows; r++) {
        float cells[GROUPS];
        join(cells, tile->new_variances + (r + 1) * GROUPS, EC_N_GROUPS, tile->n_columns + 1);
        memcpy(effcode_matrix_row(to, tile->row + r) + tile->column * EC_N_GROUPS,
               cells + EC_N_GROUPS, tile->n_columns * sizeof(float[EC_N_GROUPS]));
    }
}

/* A vector of blocks */

typedef struct {
    gsize columns[EC_CELL]; /* where each lies in a line */
    gsize entry;
    float overlap; /* the share that lies in the next cell */

    Vec variances[EC_N_GROUPS];
    Vec base_variances[EC_N_GROUPS];
    Vec precisions[EC_N_GROUPS]; /* 1 / the sum of those */
    Vec coefficients[EC_CELL][EC_CELL];
    Vec own[EC_CELL][EC_CELL];  /* evidence from the coefficient itself */
    Vec near[EC_CELL][EC_CELL]; /* what it and those beside it give to those around */
    Vec common;                 /* evidence from the whole block */
    Vec gains[EC_N_GROUPS];     /* summed over the group */
} Blocks;

VEC_INLINE Vec interpolate(const float *cells, const Blocks *blocks, int group)
{
    const float *at = cells + group * ENTRIES + blocks->entry;
    return vec_load(at) + blocks->overlap * (vec_load(at + 1) - vec_load(at));
}

VEC_INLINE void find_noise(Blocks *blocks, const Strip *strip, gboolean has_base)
{
    for (int g = 0; g < EC_N_GROUPS; g++) {
        Vec sum = blocks->variances[g] = interpolate(strip->variances, blocks, g);
        if (has_base)
            sum += blocks->base_variances[g] = interpolate(strip->base_variances, blocks, g);
        blocks->precisions[g] = 1 / sum;
    }
}

VEC_INLINE void transform_row(Vec row[EC_CELL], const float *line, const Blocks *blocks)
{
    EACH_OF_8 (u)
        row[u] = vec_load(line + blocks->columns[u]);
    vec_dct(row);
}

VEC_INLINE void weigh_evidence(Blocks *blocks, const Tile *tile, gboolean has_guide)
{
    const EcPowerWeights seen = tile->rule.seen;
    const EcPowerWeights guide = tile->rule.guide;
    Vec common = {0};
    for (int v = 0; v < EC_CELL; v++) {
        Vec row[EC_CELL];
        Vec guides[EC_CELL];
        Vec near[EC_CELL];
        if (has_guide)
            transform_row(guides, tile->strip.guide + v * LINE, blocks);
        transform_row(row, tile->strip.seen + v * LINE, blocks);
        Vec sum = {0};
        EACH_OF_8 (u) {
            const Vec precision =
                blocks->precisions[v / 2 * 4 + u / 2] * tile->precisions[v * EC_CELL + u];
            const Vec power = row[u] * row[u] * precision;
            Vec own = tile->own_weights[v * EC_CELL + u] * power - tile->biases[v * EC_CELL + u];
            Vec share = seen.block * power;
            near[u] = seen.near * power;
            if (has_guide) {
                const Vec guide_power = guides[u] * guides[u] * precision;
                own += guide.own * guide_power;
                share += guide.block * guide_power;
                near[u] += guide.near * guide_power;
            }
            blocks->coefficients[v][u] = row[u];
            blocks->own[v][u] = own;
            /* The mean says nothing about the other frequencies. */
            if (u > 0 || v > 0)
                sum += share;
        }
        if (v == 0)
            near[0] = near[1];
        EACH_OF_8 (u)
            blocks->near[v][u] = near[u > 0 ? u - 1 : 0] + near[u] + near[u < 7 ? u + 1 : 7];
        common += sum;
    }
    blocks->common = common;
}

/* Returns the blocks' weights. */
VEC_INLINE Vec apply_gains(Blocks *blocks, const EcShrinkageRule *rule, gboolean has_base)
{
    const float curve = rule->curve;
    const float least = 1 + rule->least;
    Vec passed = vec_all(rule->evenness);
    for (int g = 0; g < EC_N_GROUPS && has_base; g++)
        blocks->gains[g] = (Vec){0};
    for (int v = 0; v < EC_CELL; v++) {
        const Vec *above = blocks->near[MAX(v - 1, 0)];
        const Vec *below = blocks->near[MIN(v + 1, 7)];
        Vec sum = {0};
        EACH_OF_8 (u) {
            const int g = v / 2 * 4 + u / 2;
            const Vec near = above[u] + blocks->near[v][u] + below[u];
            const Vec excess = vec_max(blocks->own[v][u] + blocks->common + near, (Vec){0});
            const Vec noise = has_base ? blocks->variances[g] * blocks->precisions[g] : vec_all(1);
            const Vec gain = 1 - noise / (least + excess * (1 + curve * excess));
            if (has_base || u > 0 || v > 0)
                blocks->coefficients[v][u] *= gain;
            if (has_base)
                blocks->gains[g] += gain;
            sum += gain * gain;
        }
        passed += sum;
    }
    return 1 / passed;
}

VEC_INLINE void add_blocks(Strip *strip, const Blocks *blocks, Vec weight)
{
    Vec weights[EC_CELL];
    EACH_OF_8 (u) {
        weights[u] = weight * window[u];
        add_to(strip->weights + blocks->columns[u], weights[u]);
    }
    for (int v = 0; v < EC_CELL; v++) {
        Vec row[EC_CELL];
        EACH_OF_8 (u)
            row[u] = blocks->coefficients[v][u];
        vec_inverse_dct(row);
        EACH_OF_8 (u)
            add_to(strip->sums + v * LINE + blocks->columns[u], weights[u] * row[u]);
    }
}

/* With gain K, the noise is K^2 V + (1 - K)^2 V_base, and with the mismatch the error is K V. */
VEC_INLINE void add_variances(Strip *strip, const Blocks *blocks, float doubt)
{
    Vec variances[EC_N_GROUPS];
    float *cells = strip->new_variances + blocks->entry;
    for (int g = 0; g < EC_N_GROUPS; g++) {
        const Vec gain = blocks->gains[g] * 0.25F;
        const Vec error = gain * blocks->variances[g];
        const Vec noise = gain * error + (1 - gain) * (1 - gain) * blocks->base_variances[g];
        variances[g] = noise + doubt * (error - noise);
        add_to(cells + g * ENTRIES, (1 - blocks->overlap) * variances[g]);
    }
    for (int g = 0; g < EC_N_GROUPS; g++)
        add_to(cells + g * ENTRIES + 1, blocks->overlap * variances[g]);
}

VEC_INLINE void shrink_blocks(Tile *tile, gsize offset, gboolean has_base, gboolean has_guide)
{
    Blocks blocks;
    blocks.overlap = (float)offset / EC_CELL;
    EACH_VECTOR (e, tile) {
        blocks.entry = e;
        EACH_OF_8 (u)
            blocks.columns[u] = (offset + u) % EC_CELL * ENTRIES + (offset + u) / EC_CELL + e;
        find_noise(&blocks, &tile->strip, has_base);
        weigh_evidence(&blocks, tile, has_guide);
        add_blocks(&tile->strip, &blocks, apply_gains(&blocks, &tile->rule, has_base));
        if (has_base)
            add_variances(&tile->strip, &blocks, tile->rule.doubt);
    }
}

/* A strip */

VEC_INLINE void transform_column(float *to, const float *from, gsize stride)
{
    Vec column[EC_CELL];
    EACH_OF_8 (v)
        column[v] = vec_load(from + v * stride);
    vec_dct(column);
    EACH_OF_8 (v)
        vec_store(to + v * stride, column[v]);
}

static void transform_columns(const Tile *tile, float *to, const float *from)
{
    EACH_VECTOR (e, tile) {
        for (gsize i = e; i < LINE; i += ENTRIES)
            transform_column(to + i, from + i, LINE);
    }
}

static void interpolate_rows(float *restrict to, const float *cells, gsize line)
{
    const float overlap = (float)(line % EC_CELL) / EC_CELL;
    cells += line / EC_CELL * GROUPS;
    for (gsize i = 0; i < GROUPS; i++)
        to[i] = cells[i] + overlap * (cells[GROUPS + i] - cells[i]);
}

static void add_strip(Tile *tile, gsize line)
{
    EACH_VECTOR (e, tile) {
        for (gsize i = e; i < LINE; i += ENTRIES) {
            const Vec weight = vec_load(tile->strip.weights + i);
            Vec column[EC_CELL];
            EACH_OF_8 (v)
                column[v] = vec_load(tile->strip.sums + v * LINE + i);
            vec_inverse_dct(column);
            EACH_OF_8 (v) {
                add_to(tile->sums + (line + v) * LINE + i, window[v] * column[v]);
                add_to(tile->weights + (line + v) * LINE + i, window[v] * weight);
            }
        }
    }
}

static void add_strip_variances(Tile *tile, gsize line, float share)
{
    const float overlap = (float)(line % EC_CELL) / EC_CELL;
    float *cells = tile->new_variances + line / EC_CELL * GROUPS;
    for (gsize i = 0; i < GROUPS; i += VEC_LANES) {
        const Vec sum = share * vec_load(tile->strip.new_variances + i);
        add_to(cells + i, (1 - overlap) * sum);
        add_to(cells + GROUPS + i, overlap * sum);
    }
}

static void shrink_strip(Tile *tile, const EcShrinkage *job, gsize line)
{
    const gboolean has_base = job->base.samples.data != NULL;
    const gboolean has_guide = job->guide.data != NULL;
    const EcBlockGrid grid = job->grid;
    Strip *strip = &tile->strip;
    memset(strip->sums, 0, sizeof strip->sums);
    memset(strip->weights, 0, sizeof strip->weights);
    transform_columns(tile, strip->seen, tile->seen + line * LINE);
    interpolate_rows(strip->variances, tile->variances, line);
    if (has_guide)
        transform_columns(tile, strip->guide, tile->guide + line * LINE);
    if (has_base) {
        interpolate_rows(strip->base_variances, tile->base_variances, line);
        memset(strip->new_variances, 0, sizeof strip->new_variances);
    }

    const gsize stagger = line % EC_CELL / grid.step_y % 2 * (grid.step_x / 2);
    for (gsize x = (grid.origin + stagger) % grid.step_x; x < EC_CELL; x += grid.step_x) {
        if (has_base && has_guide)
            shrink_blocks(tile, x, TRUE, TRUE);
        else if (has_base)
            shrink_blocks(tile, x, TRUE, FALSE);
        else if (has_guide)
            shrink_blocks(tile, x, FALSE, TRUE);
        else
            shrink_blocks(tile, x, FALSE, FALSE);
    }

    add_strip(tile, line);
    if (has_base)
        add_strip_variances(tile, line, (float)(grid.step_x * grid.step_y) / (EC_CELL * EC_CELL));
}

/* A tile */

/* From weights of means to weights of their terms. */
static EcPowerWeights spread(EcPowerWeights evidence)
{
    return (EcPowerWeights){evidence.own, evidence.near / 9,
                            evidence.block / (EC_N_FREQUENCIES - 1)};
}

static void set_rule(Tile *tile, const EcShrinkageRule *rule, const float *spectrum)
{
    tile->rule = *rule;
    tile->rule.seen = spread(rule->seen);
    tile->rule.guide = spread(rule->guide);
    for (int k = 0; k < EC_N_FREQUENCIES; k++) {
        const int frequency = k / EC_CELL + k % EC_CELL;
        tile->precisions[k] = 1 / spectrum[k];
        tile->biases[k] = rule->bias + rule->tilt * (float)frequency;
        tile->own_weights[k] = rule->seen.own + rule->low / (float)(1 + frequency * frequency);
    }
}

static void shrink_tile(const EcShrinkage *job, gsize row, gsize column, float *scratch)
{
    Tile *tile = (Tile *)scratch;
    const gboolean has_base = job->base.samples.data != NULL;
    tile->row = row;
    tile->column = column;
    tile->n_rows = MIN(EC_TILE_ROWS, job->from.variances.rows - row);
    tile->n_columns = MIN(EC_TILE_COLUMNS, job->from.variances.columns / EC_N_GROUPS - column);
    set_rule(tile, job->rule, job->spectrum);

    load_samples(tile, tile->seen, job->from.samples, job->base.samples);
    load_variances(tile, tile->variances, job->from.variances);
    if (job->guide.data != NULL)
        load_samples(tile, tile->guide, job->guide, job->base.samples);
    if (has_base) {
        load_variances(tile, tile->base_variances, job->base.variances);
        memset(tile->new_variances, 0, sizeof tile->new_variances);
    }
    memset(tile->sums, 0, (tile->n_rows + 2) * sizeof(float[EC_CELL][LINE]));
    memset(tile->weights, 0, (tile->n_rows + 2) * sizeof(float[EC_CELL][LINE]));

    const guint step = job->grid.step_y;
    const gsize first = (job->grid.origin + step - 1) % step + 1;
    for (gsize line = first; line < (tile->n_rows + 1) * EC_CELL; line += step)
        shrink_strip(tile, job, line);

    store_samples(tile, job->to.samples, job->base.samples);
    if (has_base)
        store_variances(tile, job->to.variances);
}

static void measure_powers(EffcodeMatrix blocks)
{
    for (gsize i = 0; i < blocks.columns; i += VEC_LANES) {
        float *block = blocks.data + i;
        for (gsize u = 0; u < EC_CELL; u++)
            transform_column(block + u * blocks.stride, block + u * blocks.stride,
                             EC_CELL * blocks.stride);
        for (gsize k = 0; k < EC_N_FREQUENCIES; k++) {
            float *at = block + k * blocks.stride;
            if (k % EC_CELL == 0)
                transform_column(at, at, blocks.stride);
            vec_store(at, vec_load(at) * vec_load(at));
        }
    }
}

/* What clipping has added to a mean that is this far from the end, both in deviations. The fit is
 * within 0.01 for samples that are in range. */
VEC_INLINE Vec get_clipping_bias(Vec distance)
{
    Vec nearness = vec_max(1 - distance * (1 / 4.3F), (Vec){0});
    for (int i = 0; i < 3; i++)
        nearness *= nearness;
    return 0.85F * nearness;
}

static void unclip(float *means, EcClipping clipping, gsize n)
{
    const float dark = clipping.deviations[0];
    const float bright = clipping.deviations[1];
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec mean =
            vec_min(vec_max(vec_load_some(means + i, n - i), vec_all(clipping.ends[0])),
                    vec_all(clipping.ends[1]));
        const Vec raised = dark * get_clipping_bias((mean - clipping.ends[0]) * (1 / dark));
        const Vec lowered = bright * get_clipping_bias((clipping.ends[1] - mean) * (1 / bright));
        vec_store_some(means + i, mean - raised + lowered, n - i);
    }
}

const EcShrinkageKernels EC_KERNEL_TABLE(ec_shrinkage_kernels) = {shrink_tile, measure_powers,
                                                                  unclip};
