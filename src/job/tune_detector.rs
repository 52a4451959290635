//! `tune --minimise`: a search of a detector's numbers for the best resolution.

use std::sync::Arc;

use helixa_analysis::design::optimise::{Goal, Optimiser};
use helixa_analysis::design::{Design, Designs, Measured};
use helixa_analysis::page::Page;
use helixa_analysis::tune::{Bound, CHAIN_FILE, PAGE_FILE, Parameter, SIGNATURE, chain_target};
use helixa_core::detector::Detector;
use helixa_core::settings::check;
use helixa_core::settings::rules::between;
use helixa_core::{Error, Result};
use helixa_io::store::{Guard, lock_for_documents};
use toml::{Table, Value};

use super::checks::doubts_of_detector;
use super::environment::Environment;
use super::output::write_documents;
use super::tune::{TuneJob, TuneOutcome};
use crate::config::{Config, Definition, Kind, owner_of};

/// What a detector is tuned for.
#[derive(Clone, Debug)]
pub struct DesignGoal {
    pub minimise: Measured,
    /// The values of pT in GeV.
    pub at_pt: Vec<f64>,
    pub max_eta: f64,
    /// In m². Without either limit, the area may not grow.
    pub max_area: Option<Bound>,
    /// In radiation lengths.
    pub max_material: Option<Bound>,
}

impl DesignGoal {
    pub const USUAL_PTS: [f64; 3] = [1.0, 10.0, 100.0];
    pub const USUAL_MAX_ETA: f64 = 4.0;

    fn checked(&self) -> Result<Goal> {
        self.at_pt.iter().try_for_each(|&pt| check("--at-pt", pt, between(0.01, 1e5)))?;
        check("--max-eta", self.max_eta, between(0.0, 6.0))?;
        let max_area = self.max_area.or(self.max_material.is_none().then_some(Bound::Relative(1.0)));
        Ok(Goal {
            measured: self.minimise,
            pts: self.at_pt.clone(),
            max_eta: self.max_eta,
            bounds: [max_area, self.max_material],
        })
    }
}

impl TuneJob {
    /// Of the job's fields it takes the changes, what varies, the threads, the budget, the seed and the output.
    pub fn run_on_detector(
        &self,
        definition: &Definition,
        goal: &DesignGoal,
        environment: &Environment,
    ) -> Result<TuneOutcome> {
        let (budget, goal) = (self.budget()?, goal.checked()?);
        let environment = &environment.with_threads(self.compute.threads)?;
        let mut config = environment.config(&self.changes, &[Kind::Detector])?;
        let document = Table::try_from(config.detector(definition)?).map_err(Error::failure)?;
        let parameters = self.parameters_of(&document)?;
        let keys: Vec<_> = parameters.iter().map(|parameter| parameter.key.clone()).collect();
        let (registry, changes) = (&environment.registry, &self.changes);
        // Each layout starts from the file, so that the keys which follow from others still do.
        let build_with = |values: &mut dyn Iterator<Item = (&String, &Value)>| {
            let changes = values.fold(changes.clone(), |changes, (key, value)| changes.with(key, value.clone()));
            let mut config = Config::with(registry, &changes, &[Kind::Detector])?;
            Detector::new(config.detector(definition)?)
        };
        for parameter in &parameters {
            let accept = |value: Value| build_with(&mut [(&parameter.key, &value)].into_iter()).map(drop);
            parameter.check(accept).map_err(|error| error.at(format!("`--vary {}`", parameter.key)))?;
        }
        let build = |values: &[Value]| build_with(&mut keys.iter().zip(values));

        let (folder, page_file) = (&self.output, self.output.join(PAGE_FILE));
        let guard = Guard::new(self.force).reading(config.files());
        let _lock = lock_for_documents(folder, "tune")?;
        guard.check(Page::targets(&page_file)?.iter().chain([&chain_target(folder)]))?;

        let optimiser = Optimiser { parameters, goal, build: &build };
        let (meter, interrupt) = (environment.counting("layouts", Some(budget.trials)), &environment.context.interrupt);
        let progress = |trials| interrupt.check().inspect(|()| meter.advance(trials));
        let optimum = environment.threads().install(|| optimiser.run(&budget, self.seed, progress))??;
        drop(meter);

        let [start, tuned] = [build(&[])?, build(&optimum.best.values)?].map(Arc::new);
        let warnings = [optimum.warnings(), doubts_of_detector(&config, &tuned, false)].concat();
        let tuned_text = toml::to_string(&tuned.description).map_err(Error::failure)?;
        let mut page = Page::new(format!("Tuning of {}", start.description.name), optimum.summary());
        page.section("Result").table(&optimum.table());
        let both = [("start", start, Vec::new()), ("tuned", tuned, warnings.clone())];
        let designs = || both.map(|(label, detector, warnings)| Design::of(label.to_owned(), detector, warnings));
        Designs(environment.threads().install(designs)?.into()).add_to(&mut page);

        let mut documents = page.documents(&page_file)?;
        documents.push((chain_target(folder), format!("{SIGNATURE} Give it to `--detector`.\n{tuned_text}")));
        write_documents(&guard, documents, environment)?;
        warnings.iter().for_each(|warning| environment.messages().warn(warning));
        let text = format!("{}\n\n{}", optimum.summary(), optimum.table());
        Ok(TuneOutcome {
            text,
            page,
            chain_file: folder.join(CHAIN_FILE),
            page_file,
            is_within_limits: optimum.is_within_limits(),
        })
    }

    fn parameters_of(&self, detector: &Table) -> Result<Vec<Parameter>> {
        let mut parameters: Vec<Parameter> = Vec::new();
        for text in &self.vary {
            let parameter = Parameter::parse(text, detector);
            if owner_of(text.split('=').next().unwrap_or_default().trim()) != Kind::Detector {
                return Err(Error::input(format!(
                    "`--vary {text}`: with `--minimise`, only a detector's settings can vary"
                )));
            }
            let parameter = parameter?;
            if parameters.iter().any(|other| other.key == parameter.key) {
                return Err(Error::input(format!("`--vary {}` is given twice", parameter.key)));
            }
            parameters.push(parameter);
        }
        Ok(parameters)
    }
}
