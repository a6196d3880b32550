#include "draw/layout.h"

#include <math.h>

/* A slot costs the squared logs of its errors in area, times its size, and in aspect, times this.
 */
#define STIFFNESS 2.0
/* And this times the share of the whole box that it leaves empty. */
#define WASTE_COST 14.0
/* Rows that would have to stretch or shrink by more than this are not tried. */
#define MOST_STRAIN 2.0

/* One slot, or two above each other. Its preferred width at a height h is slope * h - offset. */
typedef struct {
    guint first;
    guint count;
    double slope;
    double offset;
    gboolean is_rigid;
} Cell;

typedef struct {
    guint first;
    guint count;
    double height; /* that it prefers */
    gboolean is_rigid;
} Row;

typedef struct {
    EcSlot *slots;
    guint n_slots;
    EcBox box;
    double heading;
    double gap;
    double area_per_size;

    Cell cells[EC_MOST_SLOTS];
    Row rows[EC_MOST_SLOTS];
    EcBox boxes[EC_MOST_SLOTS];
    double least_cost;
} Search;

static Cell make_cell(const Search *self, guint first, guint count)
{
    Cell cell = {first, count, .is_rigid = TRUE};
    double tallness = 0;
    for (guint i = first; i < first + count; i++) {
        tallness += 1 / self->slots[i].aspect;
        cell.is_rigid &= self->slots[i].is_rigid;
    }
    cell.slope = 1 / tallness;
    cell.offset = (count * (self->heading + self->gap) - self->gap) / tallness;
    return cell;
}

static Row make_row(const Search *self, guint first, guint count)
{
    Row row = {first, count, .is_rigid = TRUE};
    double width = self->box.width - (count - 1) * self->gap;
    double slope = 0;
    for (const Cell *cell = self->cells + first; cell < self->cells + first + count; cell++) {
        width += cell->offset;
        slope += cell->slope;
        row.is_rigid &= cell->is_rigid;
    }
    row.height = width / slope;
    return row;
}

/* Scales `lengths` to add up to `room`. The rigid ones keep theirs while the others can make up
 * for it, and never grow. Returns what is left over. */
static double share_out(double *lengths, const gboolean *rigid, guint count, double room)
{
    double sums[2] = {0};
    for (guint i = 0; i < count; i++)
        sums[rigid[i]] += lengths[i];
    const double even = room / (sums[FALSE] + sums[TRUE]);
    /* When room is short the others give way first, as far as the square of the even share. */
    const double give =
        sums[FALSE] > 0 ? fmax((room - sums[TRUE]) / sums[FALSE], even < 1 ? even * even : 0) : 0;
    const double hold = sums[TRUE] > 0 ? fmin((room - give * sums[FALSE]) / sums[TRUE], 1) : 0;
    for (guint i = 0; i < count; i++)
        lengths[i] *= rigid[i] ? hold : give;
    return room - give * sums[FALSE] - hold * sums[TRUE];
}

static double place_slot(Search *self, guint index, EcBox room)
{
    const EcSlot *slot = &self->slots[index];
    EcBox box = room;
    if (slot->is_rigid) {
        box = ec_box_fit(room, slot->aspect);
        box.y = room.y;
    }
    self->boxes[index] = box;
    const double area = log(box.width * box.height / (slot->size * self->area_per_size));
    const double shape = slot->is_rigid ? 0 : log(box.width / box.height / slot->aspect);
    const double used = box.width * (box.height + self->heading);
    return slot->size * area * area + STIFFNESS * shape * shape -
           WASTE_COST * used / (self->box.width * self->box.height);
}

static double place_cell(Search *self, const Cell *cell, EcBox box)
{
    double heights[2] = {0};
    gboolean rigid[2] = {0};
    for (guint i = 0; i < cell->count; i++) {
        heights[i] = box.width / self->slots[cell->first + i].aspect;
        rigid[i] = self->slots[cell->first + i].is_rigid;
    }
    share_out(heights, rigid, cell->count,
              box.height - cell->count * (self->heading + self->gap) + self->gap);
    double cost = 0;
    for (guint i = 0; i < cell->count; i++) {
        ec_box_cut_top(&box, self->heading);
        cost += place_slot(self, cell->first + i, ec_box_cut_top(&box, heights[i]));
        ec_box_cut_top(&box, self->gap);
    }
    return cost;
}

static double place_row(Search *self, const Row *row, EcBox box)
{
    const Cell *cells = self->cells + row->first;
    double widths[EC_MOST_SLOTS] = {0};
    gboolean rigid[EC_MOST_SLOTS] = {0};
    for (guint i = 0; i < row->count; i++) {
        widths[i] = fmax(cells[i].slope * box.height - cells[i].offset, 1);
        rigid[i] = cells[i].is_rigid;
    }
    box.x += share_out(widths, rigid, row->count, box.width - (row->count - 1) * self->gap) / 2;
    double cost = 0;
    for (guint i = 0; i < row->count; i++) {
        cost += place_cell(self, &cells[i], ec_box_cut_left(&box, widths[i]));
        ec_box_cut_left(&box, self->gap);
    }
    return cost;
}

static void judge(Search *self, guint n_rows)
{
    double heights[EC_MOST_SLOTS] = {0};
    gboolean rigid[EC_MOST_SLOTS] = {0};
    for (guint i = 0; i < n_rows; i++) {
        heights[i] = self->rows[i].height;
        rigid[i] = self->rows[i].is_rigid;
    }
    EcBox box = self->box;
    box.y += share_out(heights, rigid, n_rows, box.height - (n_rows - 1) * self->gap) / 2;
    double cost = 0;
    for (guint i = 0; i < n_rows; i++) {
        cost += place_row(self, &self->rows[i], ec_box_cut_top(&box, heights[i]));
        ec_box_cut_top(&box, self->gap);
    }
    if (!(cost < self->least_cost))
        return;
    self->least_cost = cost;
    for (guint i = 0; i < self->n_slots; i++)
        self->slots[i].box = self->boxes[i];
}

/* Tries every way to go on from `slot`, after `n_rows` whole rows of this `height` in all. */
static void explore(Search *self, guint slot, guint n_cells, guint n_rows, double height)
{
    const Row *last = n_rows > 0 ? &self->rows[n_rows - 1] : NULL;
    const guint first = last != NULL ? last->first + last->count : 0;
    for (guint count = 1; count <= 2 && slot + count <= self->n_slots; count++) {
        self->cells[n_cells] = make_cell(self, slot, count);
        const Row row = make_row(self, first, n_cells + 1 - first);
        const gboolean fits = height + row.height < MOST_STRAIN * self->box.height;
        self->rows[n_rows] = row;
        if (slot + count == self->n_slots) {
            if (fits || n_rows == 0)
                judge(self, n_rows + 1);
            continue;
        }
        if (fits)
            explore(self, slot + count, n_cells + 1, n_rows + 1, height + row.height);
        explore(self, slot + count, n_cells + 1, n_rows, height);
    }
}

void ec_lay_out(EcSlot *slots, guint count, EcBox box, double heading, double gap)
{
    g_return_if_fail(count <= EC_MOST_SLOTS);
    Search search = {slots, count, box, heading, gap, .least_cost = INFINITY};
    double sizes = 0;
    for (guint i = 0; i < count; i++) {
        sizes += slots[i].size;
        slots[i].box = (EcBox){0};
    }
    search.area_per_size = box.width * box.height / sizes;
    explore(&search, 0, 0, 0, 0);
}
