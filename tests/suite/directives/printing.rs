//! `println!` in offloaded code, which prints what the plain loop prints.

use super::cases::{assert_same, panic_of};
use super::*;
use crate::support::{in_own_process, on_gpu};

const FENCE: &str = "-- fence --";

/// Fails unless the two print the same to standard output, and the same to standard error.
#[track_caller]
fn prints_the_same(annotated: fn(), plain: fn()) {
    let fence = || {
        offload::sync();
        println!("{FENCE}");
        eprintln!("{FENCE}");
    };
    let outcome = in_own_process(&[], || {
        fence();
        annotated();
        fence();
        plain();
        fence();
        assert_eq!(offload::stats().launches > 0, on_gpu());
    });
    if let Some(outcome) = outcome {
        outcome.assert_passed();
        let parts: Vec<_> = outcome.output.split(FENCE).collect();
        assert!(parts[2].len() > 20, "the plain loop printed nothing:\n{outcome}");
        assert_same(&parts[1], &parts[2], "standard output");
        assert_same(&parts[4], &parts[5], "standard error");
    }
}

#[test]
fn rusts_formats_in_iteration_order() {
    #[twins]
    fn show() {
        let (particles, width) = (elements::<Particle>(60_001), 9);
        #[offload]
        for i in (0..particles.len()).rev() {
            let p = particles[i];
            if p.cell < 5 {
                print!("{i:>width$} {{{:#06x}}} {:e} ", p.cell, p.mass / 3.0);
                println!("{p:?} {:?} {1:.2} {}", p.cell.checked_sub(2), p.at[0]);
            } else if p.cell == 999 {
                eprintln!("{} {}", (b'a' + (i % 26) as u8) as char, p.alive);
            }
        }
    }
    prints_the_same(show, plain_show);
}

#[test]
fn strings_from_outside_stay_text() {
    const UNIT: &str = "m/s {}";
    #[twins]
    fn show() {
        let mut v = noise(9001);
        for name in ["\"); __trap(); /* {} %s", "zwölf"] {
            let run = (String::from(name), 3);
            #[offload(region)]
            for step in 0..2 {
                println!("{:>30?} starts step {step}", run.0);
                #[offload]
                for i in 0..v.len() {
                    v[i] /= run.1;
                    if i % 4000 == 0 {
                        eprintln!("{i} of {name:.4}: {} {UNIT} {}", v[i], &run.0);
                    }
                }
            }
        }
    }
    prints_the_same(show, plain_show);
}

#[test]
fn fused_loops_print_one_after_the_other() {
    #[twins]
    fn show() {
        let mut x = noise(5000);
        #[offload(region)]
        for step in 0..3 {
            #[offload]
            for i in 0..x.len() {
                x[i] /= 3;
                if i % 999 == 0 {
                    println!("step {step}, first loop, {i}: {}", x[i]);
                }
            }
            #[offload]
            for i in 0..x.len() {
                if i % 1234 == 0 {
                    println!("step {step}, second loop, {i}: {}", x[i]);
                }
            }
        }
    }
    prints_the_same(show, plain_show);
}

#[test]
fn nests_teams_and_regions_print_in_serial_order() {
    #[twins]
    fn show() {
        let (n, mut x) = (70, noise(70 * 70));
        #[offload]
        for c in 0..n {
            for r in 0..n {
                if x[r * n + c] < 20 {
                    println!("cell {c} {r}");
                }
            }
        }
        #[offload]
        for r in 0..n {
            println!("row {r}");
            let mut sum = 0;
            #[offload(reduce(+: sum))]
            for c in 0..n {
                sum += x[r * n + c];
                if x[r * n + c] < 20 {
                    println!("  column {c}");
                }
            }
            println!("  sum {sum}");
        }
        #[offload(region)]
        for round in 0..3 {
            println!("round {round}");
            let mut total = 0;
            #[offload(scan(+: total))]
            for i in 0..x.len() {
                total += i % 3;
                x[i] += 1;
                if x[i] == 500 {
                    println!("  {total} at {i}");
                }
            }
            println!("  {total} in all");
        }
    }
    prints_the_same(show, plain_show);
}

#[test]
fn printing_stops_at_the_failure() {
    #[twins]
    fn show() {
        std::panic::set_hook(Box::new(|_| ()));
        panic_of(|| {
            #[offload]
            for i in 0..200_000 {
                if i % 1000 == 0 {
                    println!("before {i}");
                    assert!(i != 70_000);
                    println!("after {i}");
                }
            }
        });
    }
    prints_the_same(show, plain_show);
}

#[test]
#[offload]
fn too_much_output_is_counted() {
    let outcome = crate::support::on_emulator(&[], || {
        #[offload]
        for _ in 0..20_000 {
            println!("{:?}", [[0u64; 32]; 4]);
        }
    });
    if let Some(outcome) = outcome {
        outcome.assert_passed();
        let (before, _) = outcome.output.split_once(" prints were dropped").expect("nothing was dropped");
        let dropped: usize = before.rsplit(' ').next().unwrap().parse().unwrap();
        let printed = outcome.output.lines().filter(|line| line.starts_with("[[0, ")).count();
        assert_eq!(printed + dropped, 20_000);
    }
}
