// Why the compiler may drop or merge a test of an address. These conditions are Rust, in the files
// named below. A change to one needs the same change here.

def bv_at_most : PatFrag<(ops $x, $y), (ge_u $y, $x)>;
// Whether `reach` bytes from `address` are within `size`, with no wrapping.
def bv_fits : PatFrag<(ops $address, $reach, $size),
  (bv_at_most (add (zext_i64 $address), (zext_i64 $reach)), (zext_i64 $size))>;

let Caveat = "as restated from the Rust" in {
  // src/compiler/builder/traps.rs: two range checks of one value with different addends. The old
  // check is of `$index`, and the new one of that plus `$gap`.
  defvar old_passes = (lt_u $index, $old_limit);
  defvar new_passes = (lt_u (add $index, $gap), $new_limit);
  defvar checks = (ops $index, $gap, $old_limit, $new_limit);
  defvar are_positive = (and (lt_s 0, $old_limit), (lt_s 0, $new_limit));
  defvar lower_limit = (min_s $new_limit, (add $old_limit, $gap));
  def lower_range_check_merges : Lemma<checks, [are_positive, (lt_s $gap, 0), (lt_s 0, lower_limit)],
    (eq (lt_u (add $index, $gap), lower_limit), (and old_passes, new_passes))>;
  defvar upper_limit = (sub $new_limit, $gap);
  def higher_range_check_merges : Lemma<checks,
    [are_positive, (ge_s $gap, 0), (lt_s upper_limit, $old_limit), (lt_s 0, upper_limit)],
    (eq (lt_u $index, upper_limit), (and old_passes, new_passes))>;
  def implied_range_check_goes : Lemma<checks,
    [are_positive, (ge_s $gap, 0), (ge_s upper_limit, $old_limit), old_passes], new_passes>;

  // src/compiler/builder/sandbox.rs. A sandbox with guards has from 4 KiB to just under 1 GiB, and
  // never less than `$least`.
  defvar margin = 2048;
  defvar is_guarded = (and (and (bv_at_most !mul(2, margin), $least), (bv_at_most $least, $size)),
                           (lt_u $size, !sub(0x40000000, !mul(2, margin))));
  defvar access = (ops $address, $reach, $least, $size);
  defvar fits = (bv_fits $address, $reach, $size);
  def plain_check_is_exact : Lemma<access, [(bv_at_most $least, $size)],
    (eq (and (or (bv_at_most $reach, $least), (bv_at_most $reach, $size)),
      (bv_at_most $address, (sub $size, $reach))), fits)>;
  def bounded_address_needs_no_guard : Lemma<!con(access, (ops $bound)),
    [is_guarded, (bv_at_most $address, $bound), (bv_fits $bound, $reach, $least)], fits>;
  def constant_limit_is_safe : Lemma<access,
    [is_guarded, (bv_at_most $reach, $least), (lt_u $address, (and (add (sub $least, $reach), 1), -4096))], fits>;
  // The sum of a root and an addend does not wrap, so the addend can join the offset.
  def addend_of_tested_root_moves : Lemma<!con(access, (ops $addend)),
    [is_guarded, fits, (or (lt_u $addend, !sub(margin, 8)), (lt_u $addend, (add $reach, 64)))],
    (eq (add_overflows_u $address, $addend), 0)>;
  def addend_of_bounded_root_moves : Lemma<(ops $address, $bound, $addend, $least),
    [(bv_at_most $address, $bound), (bv_fits $bound, $addend, $least)], (eq (add_overflows_u $address, $addend), 0)>;

  // src/compiler/allocate/guards.rs: the tests against the register that holds the limit.
  defvar limit = (add $size, !sub(1, margin));
  defvar is_near = (and (ne $reach, 0), (bv_at_most $reach, margin));
  def one_limit_serves_every_near_reach : Lemma<access, [is_guarded, is_near, (lt_u $address, limit)], fits>;
  def second_test_is_exact : Lemma<access, [is_guarded, is_near, (ge_u $address, limit)],
    (eq (lt_u (add $address, (sub $reach, margin)), limit), fits)>;
  def far_limit_is_exact : Lemma<access, [is_guarded, (lt_u margin, $reach), (bv_at_most $reach, $least)],
    (eq (lt_u $address, (add limit, (sub margin, $reach))), fits)>;
  defvar is_mask = (or (eq $mask, 1), (eq $mask, 3));
  def one_test_serves_bounds_and_alignment : Lemma<!con(access, (ops $mask)), [is_guarded, is_mask],
    (eq (lt_u (or $address, (shl $address, (clz $mask))), limit),
      (and (lt_u $address, limit), (eq (and $address, $mask), 0)))>;

  // src/compiler/guards/: one guard for several accesses.
  def furthest_reach_covers_both : Lemma<!con(access, (ops $other)), [],
    (eq (bv_fits $address, (max_u $reach, $other), $size), (and fits, (bv_fits $address, $other, $size)))>;
  // A guard widened to start `$below` bytes lower covers an access at any `$offset` from there.
  defvar lowest = (sub $address, $below);
  def widened_guard_covers_its_neighbours : Lemma<!con(access, (ops $below, $offset)),
    [is_guarded, is_near, (lt_u lowest, limit), (bv_at_most $offset, (sub margin, $reach))],
    (bv_fits (add lowest, $offset), $reach, $size)>;
  def guard_of_a_table_covers_its_small_indices : Lemma<!con(access, (ops $index, $most)),
    [is_guarded, is_near, (bv_at_most $index, $most), (bv_fits $most, $reach, margin),
     (bv_fits $address, (add $most, $reach), $size)],
    (bv_fits (add $address, $index), $reach, $size)>;
  // src/compiler/guards/sweeps.rs: all that is from `$low` to `$high` past a variable's first value.
  def guard_before_a_loop_covers_its_sweep : Lemma<!con(access, (ops $below, $moved, $high)),
    [is_guarded, is_near, (bv_at_most $below, 128), (lt_u (sub $address, $below), limit),
     (ge_s $moved, (sub 0, $below)), (ge_s $high, $moved), (lt_s $high, margin),
     (ge_s margin, (add (add $high, $reach), $below))],
    (bv_fits (add $address, $moved), $reach, $size)>;
  def wider_mask_covers_alignment : Lemma<(ops $address, $mask, $tested),
    [(eq (and $mask, (not $tested)), 0), (eq (and $address, $tested), 0)], (eq (and $address, $mask), 0)>;
  def step_by_a_multiple_keeps_alignment : Lemma<(ops $address, $step, $mask), [is_mask, (eq (and $step, $mask), 0)],
    (eq (and (or (xor $address, (add $address, $step)), (xor $address, (sub $address, $step))), $mask), 0)>;
}
