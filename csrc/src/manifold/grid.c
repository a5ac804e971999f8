#include "manifold/grid.h"

#include "numerics/scalar.h"

static size_t index_of(const h2ad_manifold *manifold, int row, int column) {
    const int columns = (int)manifold->columns;
    column += column < 0 ? columns : column >= columns ? -columns : 0;
    return (size_t)h2ad_max_int(h2ad_min_int(row, (int)manifold->rows - 1), 0) * columns + column;
}

/* Whether a neighbour in this row is higher. Of equal ones, the first counts as the higher. */
static bool overlooked(const h2ad_summits *s, int row, h2ad_span span, double level) {
    for (int column = s->column - 1; column <= s->column + 1; column++) {
        const double other = s->levels[index_of(s->manifold, row, column)];
        const bool earlier = row < s->row || (row == s->row && column < s->column);
        if ((span.closed || (column >= span.first && column <= span.last)) &&
            (earlier ? other >= level : other > level)) {
            return true;
        }
    }
    return false;
}

static bool is_summit(const h2ad_summits *s, double level) {
    return !overlooked(s, s->row, s->span, level) &&
           (s->manifold->rows == 1 || (!overlooked(s, s->row - 1, s->beside_spans[0], level) &&
                                       !overlooked(s, s->row + 1, s->beside_spans[1], level)));
}

static void enter_row(h2ad_summits *s, int row) {
    const h2ad_manifold *manifold = s->manifold;
    s->row = row;
    s->row_end = (row + 1) * manifold->columns;
    s->span = manifold->span(manifold, row, s->distinct);
    for (int side = 0, other = row - 1; side < 2; side++, other += 2) {
        s->beside_spans[side] = other >= 0 && other < (int)manifold->rows
                                    ? manifold->span(manifold, other, s->distinct)
                                    : (h2ad_span){1, 0, false};
    }
}

/* Most points fail this, the plainest part of the test. */
static bool on_a_slope(const h2ad_summits *s, size_t at, int column) {
    const double *level = s->levels + at;
    return s->column > s->span.first && s->column < s->span.last && column > 0 &&
           column + 1 < (int)s->manifold->columns && (level[-1] >= *level || level[1] > *level);
}

enum { RUN = 8 };

static double highest(const double levels[RUN]) {
    return h2ad_max(h2ad_max(h2ad_max(levels[0], levels[4]), h2ad_max(levels[2], levels[6])),
                    h2ad_max(h2ad_max(levels[1], levels[5]), h2ad_max(levels[3], levels[7])));
}

bool h2ad_next_summit(h2ad_summits *s) {
    const h2ad_manifold *manifold = s->manifold;
    const size_t points = h2ad_grid_points(manifold);
    for (size_t at = s->next; at < points; at++) {
        /* Most of a grid is low. Its rows are a multiple of this long. */
        while (!H2AD_RINGS_ONLY && at % RUN == 0 && at + RUN < points &&
               highest(s->levels + at) <= s->floor) {
            at += RUN;
        }
        if (!(s->levels[at] > s->floor)) {
            continue;
        }
        if (at >= s->row_end) {
            enter_row(s, (int)(at / manifold->columns));
        }
        const int column = (int)(at - s->row * manifold->columns);
        s->column = column > s->span.last ? column - (int)manifold->columns : column;
        if (s->column >= s->span.first && s->column <= s->span.last && !on_a_slope(s, at, column) &&
            is_summit(s, s->levels[at])) {
            for (int side = 0; side < 2; side++) {
                s->beside[0][side] = index_of(manifold, s->row, s->column + 2 * side - 1);
                s->beside[1][side] = index_of(manifold, s->row + 2 * side - 1, s->column);
            }
            s->at = at;
            s->next = at + 1;
            return true;
        }
    }
    return false;
}

bool h2ad_in_view(const h2ad_manifold *manifold, size_t point) {
    const h2ad_span span = manifold->span(manifold, point / manifold->columns, false);
    const int column = (int)(point % manifold->columns);
    const int signed_column = column > span.last ? column - (int)manifold->columns : column;
    return signed_column >= span.first && signed_column <= span.last;
}

h2ad_vertex h2ad_vertex_of(double before, double after, double reach) {
    const double bend = h2ad_max(-(before + after), 1e-200);
    const double offset = h2ad_clamp(0.5 * (after - before) / bend, -reach, reach);
    return (h2ad_vertex){offset, offset * (0.5 * (after - before) - 0.5 * bend * offset)};
}
