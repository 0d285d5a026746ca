//! Expands templates into well-typed Rust that passes the borrow checker and terminates.
//!
//! A template is Rust with directives between backticks:
//!
//! | Directive | Becomes |
//! |---|---|
//! | `X` | an expression of type X, which changes no outer variable and leaves no outer loop |
//! | `X!` | an expression that may do both |
//! | `#X` | the type itself |
//! | `=X` | a literal |
//! | `*X` | the name of an input slice, with `n + 8` elements |
//! | `@a` | a fresh name, the same for each `@a` of the template |
//! | `+a X`, `+mut a X` | nothing, but puts `@a` in scope until the template ends |
//! | `+loop a` | nothing, but lets statements break or continue the label `'@a` |
//! | `-` | nothing, but takes the latest of those out of scope |
//! | `&` | in a statement, a mutable variable, whose type is T |
//! | `;` | statements, which need braces of their own |
//! | `exit` | a `break`, `continue` or `return` |
//! | `fn` | the name of a new routine from A and B to T |
//!
//! In a type, T is what the template yields, and E and G are its components. The other letters are random, and fixed
//! within the template: I and J are integers, W one of at most 64 bits, F a float, N a number, S a storable type, and
//! A and B are any types. Every array has four elements.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use fastrand::Rng;

use crate::expressions::{self, Hazard, Table};
use crate::types::{self, Class, pick};

/// The most levels of templates within a statement. Shallow loops get the schedules that only light bodies have.
const DEPTHS: &[u32] = &[0, 0, 1, 1, 2, 3];

enum Entry {
    Variable {
        name: String,
        ty: String,
        mutable: bool,
    },
    /// Templates of the statements that leave a loop or a routine.
    Exits(Vec<String>),
}

/// What one use of a template has chosen.
#[derive(Default)]
struct Choices {
    types: HashMap<char, String>,
    names: HashMap<String, String>,
    place: String,
}

/// The state of one loop's generation.
pub struct Generator {
    pub rng: Rng,
    /// The statements that make the inputs that the loop has used.
    pub inputs: BTreeSet<String>,
    /// The routines that the loop has called.
    pub routines: String,
    /// The indices at which an expression may read an input.
    pub indices: Vec<&'static str>,
    pub most_depth: u32,
    overflow_checks: bool,
    may_panic: bool,
    scope: Vec<Entry>,
    /// The entries before this one can only be read.
    frozen: usize,
    in_routine: bool,
    depth: u32,
    names: u32,
}

impl Generator {
    pub fn new(seed: u64, overflow_checks: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            // A panic hides the loop's results, so most loops must have none.
            may_panic: rng.u8(..4) == 0,
            indices: vec!["i", "i", "i", "i + 1", "i + 5", "n - i", "i / 2", "3"],
            most_depth: *pick(&mut rng, DEPTHS),
            rng,
            inputs: BTreeSet::new(),
            routines: String::new(),
            overflow_checks,
            scope: Vec::new(),
            frozen: 0,
            in_routine: false,
            depth: 0,
            names: 0,
        }
    }

    /// Expands a template, and leaves its bindings in scope.
    pub fn open(&mut self, template: &str) -> String {
        self.fill(template, &mut Choices::default())
    }

    /// Expands a template that yields no value.
    pub fn expand(&mut self, template: &str) -> String {
        self.scoped(|this| this.open(template))
    }

    /// Keeps what follows from changing the variables, or leaving the loops, that are now in scope.
    pub fn freeze(&mut self) {
        self.frozen = self.scope.len();
    }

    /// Up to `most` statements, whose variables stay in scope.
    pub fn statements(&mut self, most: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| self.statement() + "\n").collect()
    }

    fn scoped(&mut self, generate: impl FnOnce(&mut Self) -> String) -> String {
        let saved = (self.scope.len(), self.frozen, self.depth);
        let code = generate(self);
        self.scope.truncate(saved.0);
        (self.frozen, self.depth) = (saved.1, saved.2);
        code
    }

    fn fill(&mut self, template: &str, choices: &mut Choices) -> String {
        let pieces = template.split('`').enumerate();
        pieces.map(|(at, piece)| if at % 2 == 0 { piece.to_owned() } else { self.directive(piece, choices) }).collect()
    }

    fn directive(&mut self, directive: &str, choices: &mut Choices) -> String {
        match directive.split_at(1) {
            ("#", ty) => self.resolve(ty, choices),
            ("=", ty) => {
                let ty = self.resolve(ty, choices);
                types::literal(&mut self.rng, &ty)
            }
            ("*", ty) => {
                let ty = self.resolve(ty, choices);
                self.input("x", &ty, "Vec<T> = inputs.many(n + 8)")
            }
            ("@", name) => self.name(name, choices),
            ("+", binding) => {
                self.bind(binding, choices);
                String::new()
            }
            ("-", "") => {
                self.scope.pop();
                String::new()
            }
            ("&", "") => choices.place.clone(),
            (";", "") => self.scoped(|this| format!("\n{}", this.statements(2))),
            _ if directive == "exit" => self.exit(),
            _ if directive == "fn" => self.routine(choices),
            _ => {
                let ty = self.resolve(directive.trim_end_matches('!'), choices);
                self.scoped(|this| {
                    if !directive.ends_with('!') {
                        this.freeze();
                    }
                    this.expression(&ty)
                })
            }
        }
    }

    /// Replaces each letter that stands alone by its type.
    fn resolve(&mut self, ty: &str, choices: &mut Choices) -> String {
        let mut resolved = String::new();
        for (at, letter) in ty.char_indices() {
            if !letter.is_ascii_uppercase() || ty[at + 1..].starts_with(char::is_alphabetic) {
                resolved.push(letter);
                continue;
            }
            resolved += choices.types.entry(letter).or_insert_with(|| match letter {
                'I' | 'J' => types::integer(&mut self.rng),
                'W' => types::integer(&mut self.rng).replace("128", "64"),
                'F' => types::float(&mut self.rng),
                'N' => types::number(&mut self.rng),
                'S' => types::storable(&mut self.rng),
                'A' | 'B' => types::any(&mut self.rng),
                _ => panic!("a template uses `{letter}` where it has no meaning"),
            });
        }
        resolved
    }

    fn name(&mut self, stem: &str, choices: &mut Choices) -> String {
        choices.names.entry(stem.into()).or_insert_with(|| self.fresh(stem)).clone()
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn bind(&mut self, binding: &str, choices: &mut Choices) {
        let entry = if let Some(label) = binding.strip_prefix("loop ") {
            let label = self.name(label, choices);
            Entry::Exits(vec![format!("break '{label}"), format!("continue '{label}")])
        } else {
            let (stem, ty) = binding.trim_start_matches("mut ").split_once(' ').expect("a binding has a type");
            let (name, ty) = (self.name(stem, choices), self.resolve(ty, choices));
            Entry::Variable { name, ty, mutable: binding.starts_with("mut ") }
        };
        self.scope.push(entry);
    }

    /// Lets statements skip the rest of an iteration of the offloaded loop, which has this label.
    pub fn allow_continue(&mut self, label: &str) {
        self.scope.push(Entry::Exits(vec![format!("continue '{label}")]));
    }

    fn input(&mut self, prefix: &str, ty: &str, definition: &str) -> String {
        let words: Vec<&str> = ty.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let name = format!("{prefix}_{}", words.join("_"));
        self.inputs.insert(format!("let {name}: {};\n", definition.replace('T', ty)));
        name
    }

    /// The name, type and present mutability of each variable that is not shadowed.
    fn variables(&self) -> Vec<(String, String, bool)> {
        let mut visible: Vec<(String, String, bool)> = Vec::new();
        for (at, entry) in self.scope.iter().enumerate() {
            if let Entry::Variable { name, ty, mutable } = entry {
                visible.retain(|(earlier, ..)| earlier != name);
                visible.push((name.clone(), ty.clone(), *mutable && at >= self.frozen));
            }
        }
        visible
    }

    fn exits(&self) -> Vec<String> {
        let exits = |entry: &Entry| if let Entry::Exits(exits) = entry { exits.clone() } else { Vec::new() };
        self.scope[self.frozen..].iter().flat_map(exits).collect()
    }

    fn exit(&mut self) -> String {
        let exits = self.exits();
        let template = pick(&mut self.rng, &exits);
        self.expand(template)
    }

    /// One of the templates of `tables` that can be used here for `ty`.
    fn choose(&mut self, tables: &[Table], ty: &str) -> &'static str {
        let reckless = self.may_panic && self.rng.u8(..3) == 0;
        let has_exits = !self.exits().is_empty();
        let usable = tables.iter().filter(|table| (table.fits)(ty)).filter(|table| match table.hazard {
            Hazard::None => true,
            Hazard::Overflow => reckless || !self.overflow_checks,
            Hazard::Panic => reckless,
        });
        let templates = usable.flat_map(|table| table.templates.repeat(table.weight));
        let templates: Vec<_> = templates
            .filter(|template| has_exits || !template.contains("`exit`"))
            .filter(|template| !(self.in_routine && template.contains("`*")))
            .collect();
        templates[self.rng.usize(..templates.len())]
    }

    fn instantiate(&mut self, template: &str, ty: &str, place: String) -> String {
        let known = "TEG".chars().zip([ty].into_iter().chain(types::components(ty)).map(String::from));
        let mut choices = Choices { types: known.collect(), place, ..Choices::default() };
        self.scoped(|this| {
            this.depth += 1;
            this.fill(template, &mut choices)
        })
    }

    fn expression(&mut self, ty: &str) -> String {
        if self.depth >= self.most_depth || self.rng.u32(..6) < self.depth {
            return self.leaf(ty);
        }
        let template = self.choose(expressions::EXPRESSIONS, ty);
        format!("({})", self.instantiate(template, ty, String::new()))
    }

    fn leaf(&mut self, ty: &str) -> String {
        let is_number = |ty: &str| matches!(types::class(ty), Class::Signed | Class::Unsigned | Class::Float);
        let variables = self.variables();
        let same: Vec<_> = variables.iter().filter(|variable| variable.1 == ty).collect();
        let numbers: Vec<_> = variables.iter().filter(|variable| is_number(&variable.1)).collect();
        let has_inputs = !self.in_routine && types::class(ty) != Class::Optional;
        match self.rng.u8(if self.most_depth == 0 { 7 } else { 0 }..12) {
            0 | 1 => types::literal(&mut self.rng, ty),
            2 if has_inputs => self.input("u", ty, "T = inputs.one()"),
            ..8 if !same.is_empty() => pick(&mut self.rng, &same).0.clone(),
            roll if is_number(ty) && !numbers.is_empty() && (roll < 6 || !has_inputs) => {
                format!("({} as {ty})", pick(&mut self.rng, &numbers).0)
            }
            _ if has_inputs => {
                let index = pick(&mut self.rng, &self.indices);
                self.expand(&format!("`*{ty}`[{index}]"))
            }
            _ => types::literal(&mut self.rng, ty),
        }
    }

    fn statement(&mut self) -> String {
        let mut places = self.variables();
        places.retain(|variable| variable.2);
        match self.rng.u8(..10) {
            ..5 if !places.is_empty() => {
                let (place, ty, _) = pick(&mut self.rng, &places).clone();
                let template = self.choose(expressions::ASSIGNMENTS, &ty);
                self.instantiate(template, &ty, place)
            }
            5..8 if self.depth < 2 => {
                let template = self.choose(expressions::CONTROL, "bool");
                self.instantiate(template, "bool", String::new())
            }
            _ => self.declaration(),
        }
    }

    fn declaration(&mut self) -> String {
        let ty = types::any(&mut self.rng);
        let value = self.instantiate("`T!`", &ty, String::new());
        // Templates refer to their own variables by name, so only those declared here may be shadowed.
        let earlier = self.variables().into_iter().map(|variable| variable.0).rfind(|name| name.starts_with("local"));
        let name = earlier.filter(|_| self.rng.u8(..6) == 0).unwrap_or_else(|| self.fresh("local"));
        let mutable = self.rng.u8(..4) > 0;
        let code = format!("let {}{name} = {value};", if mutable { "mut " } else { "" });
        self.scope.push(Entry::Variable { name, ty, mutable });
        code
    }

    fn routine(&mut self, choices: &mut Choices) -> String {
        let exits = Entry::Exits(vec![format!("return `{}`", choices.types[&'T'])]);
        let outer = (mem::replace(&mut self.scope, vec![exits]), self.frozen, self.in_routine);
        (self.frozen, self.in_routine) = (0, true);
        let code = self.fill(expressions::ROUTINE, choices);
        (self.scope, self.frozen, self.in_routine) = outer;
        self.routines += &code;
        self.name("routine", choices)
    }
}
