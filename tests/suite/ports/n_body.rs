//! Softened gravity between all pairs of bodies.

use offload::{Array, Offload, offload};

#[derive(Clone, Copy, Debug, PartialEq, Offload)]
pub struct Body {
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f64,
}

pub fn cloud(n: usize) -> Vec<Body> {
    let body = |t: f64| Body {
        position: [t.sin(), (2.0 * t).cos(), (0.3 * t).sin()],
        velocity: [0.0; 3],
        mass: 1.0 / (1.0 + t),
    };
    (0..n).map(|i| body(i as f64)).collect()
}

#[offload(routine)]
impl Body {
    fn pull(&self, other: &Body) -> [f64; 3] {
        let d: [f64; 3] = std::array::from_fn(|k| other.position[k] - self.position[k]);
        let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
        let strength = other.mass / (r2 * r2.sqrt());
        d.map(|x| x * strength)
    }
}

#[offload]
pub fn step(bodies: &mut Array<Body>, accelerations: &mut Array<[f64; 3]>, dt: f64) {
    #[offload]
    for (body, acceleration) in bodies.iter().zip(accelerations.iter_mut()) {
        let mut sum = [0.0; 3];
        for other in bodies.iter() {
            for (total, part) in sum.iter_mut().zip(body.pull(other)) {
                *total += part;
            }
        }
        *acceleration = sum;
    }
    #[offload]
    for (body, acceleration) in bodies.iter_mut().zip(accelerations.iter()) {
        for (k, a) in acceleration.iter().enumerate() {
            body.velocity[k] += a * dt;
            body.position[k] += body.velocity[k] * dt;
        }
    }
}

fn plain_step(bodies: &mut [Body], accelerations: &mut [[f64; 3]], dt: f64) {
    for (body, acceleration) in bodies.iter().zip(accelerations.iter_mut()) {
        let mut sum = [0.0; 3];
        for other in bodies.iter() {
            for (total, part) in sum.iter_mut().zip(body.pull(other)) {
                *total += part;
            }
        }
        *acceleration = sum;
    }
    for (body, acceleration) in bodies.iter_mut().zip(accelerations.iter()) {
        for (k, a) in acceleration.iter().enumerate() {
            body.velocity[k] += a * dt;
            body.position[k] += body.velocity[k] * dt;
        }
    }
}

#[test]
fn bodies_move_as_in_the_serial_program() {
    let (mut expected, mut scratch) = (cloud(70), vec![[0.0; 3]; 70]);
    let (mut bodies, mut accelerations) = (Array::from(expected.clone()), Array::from(scratch.clone()));
    for _ in 0..3 {
        plain_step(&mut expected, &mut scratch, 0.01);
        super::on_device(2, || step(&mut bodies, &mut accelerations, 0.01));
    }
    assert_ne!(expected, cloud(70));
    assert_eq!(bodies.to_vec(), expected);
}
