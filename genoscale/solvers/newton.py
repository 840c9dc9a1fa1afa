"""Compiled fits of a family's loss on a fixed support, and the products that they are made of.

Arrays hold one feature or output per row and one sample per column. The loops are spelled out, because array
expressions take Numba many times longer to compile, and BLAS is slower on matrices this thin.
"""

import numpy as np

from genoscale.jit import REORDER, call, kernel

# Numba would compile a callee once more for a literal True or False.
_LOWER, _WHOLE = np.bool_(True), np.bool_(False)


@kernel(fastmath=REORDER)
def products(left: np.ndarray, rows: np.ndarray, right: np.ndarray, out: np.ndarray, lower: bool) -> None:
    """Set `out` to `right @ left[rows].T`; if `lower`, only on and below the diagonal."""
    last_row, last_right = len(rows) - 1, len(right) - 1
    zero = left.dtype.type(0)
    # Tiles of four by two keep eight sums in registers. Tiles at an edge repeat the last row.
    for j0 in range(0, len(rows), 4):
        j1, j2, j3 = min(j0 + 1, last_row), min(j0 + 2, last_row), min(j0 + 3, last_row)
        a, b, c, d = left[rows[j0]], left[rows[j1]], left[rows[j2]], left[rows[j3]]
        for i0 in range(j0 if lower else 0, len(right), 2):
            i1 = min(i0 + 1, last_right)
            u, v = right[i0], right[i1]
            au = bu = cu = du = av = bv = cv = dv = zero
            for t in range(len(u)):
                au += a[t] * u[t]
                bu += b[t] * u[t]
                cu += c[t] * u[t]
                du += d[t] * u[t]
                av += a[t] * v[t]
                bv += b[t] * v[t]
                cv += c[t] * v[t]
                dv += d[t] * v[t]
            out[i0, j0], out[i0, j1], out[i0, j2], out[i0, j3] = au, bu, cu, du
            out[i1, j0], out[i1, j1], out[i1, j2], out[i1, j3] = av, bv, cv, dv


@kernel(fastmath=REORDER)
def _invert(matrix: np.ndarray, tolerance: float) -> None:
    """Invert a Gram matrix in place from its lower half. Rows that depend on earlier ones become zero."""
    size = len(matrix)
    least, pivot_row = np.empty(size), np.empty(size)
    for i in range(size):
        least[i] = tolerance * matrix[i, i]
        for j in range(i):
            matrix[j, i] = matrix[i, j]
    for k in range(size):
        scale = 1 / matrix[k, k] if matrix[k, k] > least[k] else 0.0
        matrix[k, k] = 1.0
        for j in range(size):
            pivot_row[j] = matrix[k, j] * scale
        for i in range(size):
            factor = matrix[i, k]
            matrix[i, k] = 0.0
            for j in range(size):
                matrix[i, j] -= factor * pivot_row[j]
        for j in range(size):
            matrix[k, j] = pivot_row[j]


@kernel(fastmath=REORDER)
def _combine(columns: np.ndarray, rows: np.ndarray, beta: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to `beta @ columns[rows]`."""
    size = len(rows)
    for c in range(len(beta)):
        total = out[c]
        for t in range(len(total)):
            total[t] = 0.0
        for i in range(0, size - 3, 4):
            u, v, w, x = columns[rows[i]], columns[rows[i + 1]], columns[rows[i + 2]], columns[rows[i + 3]]
            bu, bv, bw, bx = beta[c, i], beta[c, i + 1], beta[c, i + 2], beta[c, i + 3]
            for t in range(len(total)):
                total[t] += bu * u[t] + bv * v[t] + bw * w[t] + bx * x[t]
        for i in range(size - size % 4, size):
            u, bu = columns[rows[i]], beta[c, i]
            for t in range(len(total)):
                total[t] += bu * u[t]


@kernel(fastmath=REORDER)
def _precondition(inverses: np.ndarray, gradient: np.ndarray, out: np.ndarray) -> float:
    """Multiply each output's gradient by its inverse Hessian; return the product with the gradient."""
    outputs, size = gradient.shape
    total = 0.0
    for i in range(size):
        shift = 0.0
        for c in range(outputs):
            value = 0.0
            for j in range(size):
                value += inverses[c, i, j] * gradient[c, j]
            out[c, i] = value
            shift += value / outputs
        for c in range(outputs):
            # Probabilities ignore a shift common to all classes, and the ridge is least without one.
            out[c, i] -= shift if outputs > 1 else 0.0
            total += out[c, i] * gradient[c, i]
    return total


@kernel(fastmath=REORDER)
def _coupled_step(
    hessian: int,
    point: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    columns: np.ndarray,
    rows: np.ndarray,
    penalty: np.ndarray,
    inverses: np.ndarray,
    gradient: np.ndarray,
    step: np.ndarray,
) -> float:
    """The Newton step by conjugate gradients, which need only products with the family's Hessian."""
    outputs, size = gradient.shape
    y, weights, linear, slopes = point
    direction, image = np.empty((outputs, size)), np.empty((outputs, size))
    change = np.empty_like(linear)
    norm, decrement = _precondition(inverses, gradient, direction), 0.0
    for c in range(outputs):
        for i in range(size):
            step[c, i] = 0.0
    for _ in range(40):
        _combine(columns, rows, direction, change)
        call(hessian, (y, weights, linear, slopes, change))
        products(columns, rows, change, image, _WHOLE)
        bend = 0.0
        for c in range(outputs):
            for i in range(size):
                image[c, i] += penalty[i] * direction[c, i]
                bend += image[c, i] * direction[c, i]
        if not bend > 0:
            break
        length, previous = norm / bend, norm
        decrement += length * norm
        for c in range(outputs):
            for i in range(size):
                step[c, i] += length * direction[c, i]
                gradient[c, i] -= length * image[c, i]
        norm = _precondition(inverses, gradient, image)
        if norm < 0.003 * decrement:
            break
        for c in range(outputs):
            for i in range(size):
                direction[c, i] = image[c, i] + norm / previous * direction[c, i]
    return decrement


@kernel(fastmath=REORDER)
def _joint_step(
    columns: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    exact: np.ndarray,
    extras: np.ndarray,
    inverses: np.ndarray,
    gradient: np.ndarray,
    step: np.ndarray,
    extra_step: np.ndarray,
) -> float:
    """The Newton step of one output and the extras together, through the extras' Schur complement."""
    count, size = len(extra_step), len(rows)
    mixed, cross, solved = np.empty((count, len(weights))), np.empty((count, size)), np.empty((count, size))
    schur, pull = np.empty((count, count)), np.empty(count)
    for a in range(count):
        for t in range(len(weights)):
            mixed[a, t] = weights[t] * exact[1, 1 + a, t]
    products(columns, rows, mixed, cross, _WHOLE)
    decrement = _precondition(inverses, gradient, step)
    for a in range(count):
        _precondition(inverses, cross[a : a + 1], solved[a : a + 1])
        pull[a] = extras[1, a]
        for i in range(size):
            pull[a] -= cross[a, i] * step[0, i]
        for b in range(a + 1):
            schur[a, b] = extras[2 + a, b]
            for i in range(size):
                schur[a, b] -= cross[a, i] * solved[b, i]
    _invert(schur, 1e-12)
    for a in range(count):
        extra_step[a] = 0.0
        for b in range(count):
            extra_step[a] += schur[a, b] * pull[b]
        decrement += extra_step[a] * pull[a]
        for i in range(size):
            step[0, i] -= solved[a, i] * extra_step[a]
    return decrement


@kernel(fastmath=REORDER)
def minimise(
    loss_at: int,
    hessian: int | None,
    quadratic: bool,
    n_extras: int | None,
    columns: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    beta: np.ndarray,
    extras: np.ndarray,
    to_beat: float,
    tolerance: float,
    slopes: np.ndarray,
) -> tuple[float, float]:
    """Improve `beta` and `extras[0]` in place by damped Newton steps; return the penalised and the plain half deviance.

    `loss_at` and `hessian` are the addresses of a family's kernels; the second is None if it has none, as is
    `n_extras`, and Numba then compiles no step for them.
    It gives up once `to_beat` is out of reach. `slopes` receives the weighted residuals and curvatures.
    """
    (outputs, size), n = beta.shape, len(weights)
    linear, residual, losses = np.empty((outputs, n)), np.empty((outputs, n)), np.empty(n)
    exact, extra_step = np.empty((2, outputs + extras.shape[1], n)), np.zeros(extras.shape[1])
    gradient, step = np.empty((outputs, size)), np.zeros((outputs, size))
    inverses, scaled = np.empty((outputs, size, size)), np.empty((size, n))
    value = loss = decrement = np.inf
    length, halvings = 0.0, 0
    for iteration in range(200):
        trial = 0.0
        for c in range(outputs):
            for i in range(size):
                beta[c, i] += length * step[c, i]
                trial += 0.5 * penalty[i] * beta[c, i] * beta[c, i]
        for a in range(len(extra_step)):
            extras[0, a] += length * extra_step[a]
        _combine(columns, rows, beta, linear)
        call(loss_at, (y, weights, linear, exact, losses, extras))
        loss = 0.0
        for t in range(n):
            loss += weights[t] * losses[t]
        trial += loss
        if not trial <= value * (1 + 1e-12) and halvings < 40:
            length, halvings = -abs(length) / 2, halvings + 1
            continue
        value = trial
        if decrement <= tolerance * value + 1e-24 or halvings == 40:
            break
        for c in range(outputs):
            for t in range(n):
                residual[c, t] = weights[t] * exact[0, c, t]
        products(columns, rows, residual, gradient, _WHOLE)
        for c in range(outputs):
            for i in range(size):
                gradient[c, i] -= penalty[i] * beta[c, i]
            # After a short step the old Hessian serves as well as a new one.
            if iteration == 0 or len(extra_step) or (not quadratic and decrement > 1e-3 * value):
                for t in range(n):
                    residual[c, t] = weights[t] * exact[1, c, t]
                for i in range(size):
                    column, weighted, bends = columns[rows[i]], scaled[i], residual[c]
                    for t in range(n):
                        weighted[t] = column[t] * bends[t]
                products(columns, rows, scaled, inverses[c], _LOWER)
                for i in range(size):
                    inverses[c, i, i] += penalty[i]
                _invert(inverses[c], 1e-12)
        if n_extras is not None:
            decrement = (
                _joint_step(columns, rows, weights, exact, extras, inverses, gradient, step, extra_step) / 2
            )
        elif hessian is not None:
            point = y, weights, linear, exact
            decrement = _coupled_step(hessian, point, columns, rows, penalty, inverses, gradient, step) / 2
        else:
            decrement = _precondition(inverses, gradient, step) / 2
        # On a separating direction the true fall is twice the predicted one.
        if value - 2.5 * decrement > to_beat:
            return np.inf, np.inf
        if decrement <= 1e-3 * tolerance * value and not quadratic:
            break
        length, halvings = 1.0, 0
    for c in range(outputs):
        for t in range(n):
            miss = exact[0, c, t]
            # This floor keeps the quadratic model from promising a sample more than its whole loss.
            floor = miss * miss / (2 * abs(losses[t]) + 1e-9)
            slopes[0, c, t] = weights[t] * miss
            slopes[1, c, t] = weights[t] * max(exact[1, c, t], floor)
    return value, loss


@kernel(fastmath=REORDER)
def expand(
    columns: np.ndarray, rows: np.ndarray, size: int, slopes: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The quadratic model of the loss over `rows`, whose first `size` are the support, for each output.

    Returns the Hessian's rows for the support, followed by the gradient and the Hessian's diagonal; and the
    inverse of the support's own block.
    """
    _, outputs, n = slopes.shape
    terms, inverses = np.empty((outputs, size + 2, len(rows))), np.empty((outputs, size, size))
    scaled = np.empty((size + 1, n), np.float32)
    for c in range(outputs):
        curvature = slopes[1, c]
        for i in range(size):
            column, weighted = columns[rows[i]], scaled[i]
            for t in range(n):
                weighted[t] = column[t] * curvature[t]
        for t in range(n):
            scaled[size, t] = slopes[0, c, t]
        products(columns, rows, scaled, terms[c], _WHOLE)
        for j in range(len(rows)):
            column, total = columns[rows[j]], np.float32(0)
            for t in range(n):
                total += column[t] * column[t] * curvature[t]
            terms[c, size + 1, j] = total + penalty[rows[j]]
        for i in range(size):
            for j in range(size):
                inverses[c, i, j] = terms[c, i, j]
            inverses[c, i, i] += penalty[rows[i]]
        _invert(inverses[c], 2e-6)
    return terms, inverses
