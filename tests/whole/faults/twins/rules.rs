//! How closely each stage, table and column must agree with its twin.
//!
//! Whatever is not listed here must agree row by row and bit by bit. So a new stage, table or column is held to the
//! strictest rule until it is given another.

use self::Identity::{Columns, FirstTrackOfVertex, HitsOfTrack, Like, MemberOf, Members, Position};
use self::Rule::{Angle, Covariance, Derived, Parameter, Relative, Rounded, RowInEventOf, RowOf, Workspace};
use super::snapshot::{Snapshot, TableCopy};

/// How much the twins of a stage may differ.
#[derive(Clone, Copy)]
pub struct Precision {
    /// A value's tolerance, as a share of its uncertainty.
    pub share_of_uncertainty: f64,
    /// The share of rows that may be missing on one side, or may differ in a column.
    pub share_of_rows: f64,
}

/// A real GPU fuses `a * b + c`, and rounds division and square roots otherwise than the CPU. That moves a few rows in
/// ten thousand across the edge of a cut.
const ROWS_AT_THE_EDGE_OF_A_CUT: f64 = 0.002;

impl Precision {
    /// For a stage that only sorts, counts and copies, or whose cuts compare numbers that both twins have alike.
    const WITHOUT_CUTS: Self = Self { share_of_uncertainty: 0.01, share_of_rows: 0.0 };
    const WITH_CUTS: Self = Self { share_of_uncertainty: 0.01, share_of_rows: ROWS_AT_THE_EDGE_OF_A_CUT };
    /// The Kalman filter starts from errors far wider than those of silicon, which uses up much of single precision.
    pub const KALMAN: Self = Self { share_of_uncertainty: 0.05, share_of_rows: ROWS_AT_THE_EDGE_OF_A_CUT };
    /// The follower also rounds scores to a sixteenth, so of two seeds that lead to the same hits, either may win.
    const FOLLOWER: Self = Self { share_of_rows: 0.005, ..Self::KALMAN };

    pub fn of_stage(stage: &str) -> Self {
        match stage {
            "follow" | "plane_search" => Self::FOLLOWER,
            "kalman_fit" | "given_kalman_fit" | "plane_fit" | "residuals" | "tpc_residuals" => Self::KALMAN,
            "doublets" | "links" | "fishbone" | "walk" | "fit" | "quality" | "selection" | "track_times" => {
                Self::WITH_CUTS
            }
            "seeds" | "track_seeds" | "given_seeds" | "vertices" | "secondary_vertices" => Self::WITH_CUTS,
            "tpc_links" | "tpc_tracklets" | "tpc_merge" | "tpc_loopers" | "tpc_tracks" | "tpc_vertex" => {
                Self::WITH_CUTS
            }
            _ => Self::WITHOUT_CUTS,
        }
    }
}

/// What makes a row of one twin the same row of the other, in the same event.
#[derive(Clone, Copy)]
pub enum Identity {
    /// The table has one row for each row of an input, or for each of a fixed number of bins.
    Position,
    /// The values of these columns.
    Columns(&'static str),
    /// The row describes the same row of this table.
    Like(&'static str),
    /// The values of a column, in the rows of another table that `first` and `n_hits` span.
    Members { table: &'static str, column: &'static str },
    /// The row of this table whose `first` and `n_hits` span the row, and the place in that span.
    MemberOf(&'static str),
    /// A track's hits, in their order.
    HitsOfTrack,
    /// A vertex's first track. One more or less of its other tracks does not make it another vertex.
    FirstTrackOfVertex,
}

/// How the values of a column are compared.
#[derive(Clone, Copy)]
pub enum Rule {
    Exact,
    /// A row of another table that the stage writes. Both must point to the same row, wherever that is.
    RowOf(&'static str),
    /// Like `RowOf`, but counted from 0 in each event.
    RowInEventOf(&'static str),
    /// The columns `first` and `count` span rows of another table that the stage writes. Both spans must hold the same
    /// rows, leaving aside those that the other twin lacks altogether.
    Span {
        table: &'static str,
        first: &'static str,
        count: &'static str,
    },
    /// The result of a few operations, which may differ in its last bits.
    Rounded,
    /// A parameter whose variance is in this column.
    Parameter(&'static str),
    /// Like `Parameter`, but it wraps at 2 pi.
    Angle(&'static str),
    /// A variance, or another positive number that is compared with itself.
    Relative,
    /// The covariance of the parameters whose variances are in these columns.
    Covariance(&'static str, &'static str),
    /// A value whose uncertainty this function derives.
    Derived(fn(Row) -> f64),
    /// The twins use the column for different intermediate results. No other stage may read such a table.
    Workspace,
}

/// A row of the CPU twin's tables, from which uncertainties are taken.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub snapshot: &'a Snapshot,
    pub table: &'a TableCopy,
    pub index: usize,
}

impl Row<'_> {
    pub fn get(self, column: &str) -> f64 {
        self.table.column(column).number(self.index)
    }

    /// The square root of a variance in the same row of `tracks`.
    fn track_sigma(self, variance: &str) -> f64 {
        self.snapshot.table("tracks").column(variance).number(self.index).sqrt()
    }

    fn vertex_z_sigma(self) -> f64 {
        vertex_z_sigma(Row { table: self.snapshot.table("vertices"), ..self })
    }
}

pub struct TableRules {
    pub table: &'static str,
    pub identity: Identity,
    /// Names of columns, with spaces between them, and their rule.
    pub columns: &'static [(&'static str, Rule)],
    /// A flag, and the columns that mean nothing in the rows where it is 0.
    pub specified_where: &'static [(&'static str, &'static str)],
    /// The rows are in order of this column, which each twin has computed for itself.
    pub sorted_by: Option<&'static str>,
}

impl TableRules {
    const fn new(table: &'static str, identity: Identity, columns: &'static [(&'static str, Rule)]) -> Self {
        Self { table, identity, columns, specified_where: &[], sorted_by: None }
    }

    pub fn of_column(&self, name: &str) -> Rule {
        let listed = self.columns.iter().find(|(names, _)| names.split(' ').any(|listed| listed == name));
        listed.map_or(Rule::Exact, |(_, rule)| *rule)
    }
}

pub fn of_table(name: &str) -> &'static TableRules {
    const EXACT: TableRules = TableRules::new("", Identity::Position, &[]);
    TABLES.iter().find(|rules| rules.table == name).unwrap_or(&EXACT)
}

const fn span(table: &'static str, first: &'static str, count: &'static str) -> Rule {
    Rule::Span { table, first, count }
}

/// A residual that moves by one standard deviation changes a chi2 by this much.
const CHI2: (&str, Rule) = ("chi2", Rule::Derived(|row| 1.0 + 2.0 * row.get("chi2").abs().sqrt()));
/// A log-likelihood ratio means nothing below one unit.
const LOG_LIKELIHOOD: Rule = Rule::Derived(|_| 1.0);
/// The slots and groups of a counting sort, which the GPU hands out in any order.
const SORT_WORKSPACE: (&str, Rule) = ("slot grouped", Rule::Workspace);

/// Seeds have no covariance, so they are held to what three pixel hits of a hard track can measure.
const SEED_ANGLE_RAD: f64 = 1e-3;
const SEED_QOPT_PER_GEV: f64 = 0.02;
const SEED_Z_MM: f64 = 0.1;
/// A seed's weight gains 200 for each seed that confirms it, and loses up to 100 for each mm of d0.
const SEED_WEIGHT: f64 = 5.0;
/// A pixel tracker measures the summed momentum of a decay no better than this.
const DECAY_MOMENTUM_GEV: f64 = 0.02;

/// Gluckstern's formulae for a piece of a TPC's track, whose clusters are 10 mm apart and good to 1 mm, in 0.5 T.
fn piece_slope_sigma(row: Row) -> f64 {
    0.35 * row.get("n_hits").powf(-1.5) * row.get("slope").hypot(1.0)
}

fn piece_qopt_sigma(row: Row) -> f64 {
    const SCATTERING: f64 = 0.01;
    (1800.0 * row.get("n_hits").powf(-2.5)).hypot(SCATTERING * row.get("qopt"))
}

/// Patatrack divides a vertex's weight by its chi2, which is mere rounding where all the tracks coincide.
fn vertex_weight_sigma(row: Row) -> f64 {
    const ROUNDING_OF_CHI2: f64 = 1e-4;
    row.get("weight") * (1.0 + ROUNDING_OF_CHI2 / row.get("chi2"))
}

fn vertex_z_sigma(row: Row) -> f64 {
    row.get("weight").recip().sqrt()
}

#[rustfmt::skip]
pub const TABLES: &[TableRules] = &[
    // The cellular automaton.
    TableRules::new("points", Position, &[("r", Rounded)]),
    TableRules::new("doublets", Columns("inner outer"), &[]),
    TableRules::new("doublets_by_hit", Position, &[("first count", span("doublets", "first", "count"))]),
    TableRules::new("cells", Columns("inner outer"), &[("first_link links", span("links", "first_link", "links"))]),
    TableRules::new("cells_by_hit", Position, &[("first count", span("cells", "first", "count"))]),
    TableRules::new("links", Columns("cell outer"), &[("cell outer", RowOf("cells"))]),
    TableRules::new("candidates", Members { table: "candidate_hits", column: "point" }, &[
        ("first n_hits", span("candidate_hits", "first", "n_hits")),
    ]),
    TableRules::new("candidate_hits", MemberOf("candidates"), &[]),
    TableRules {
        specified_where: &[(
            "ndof",
            "chi2 phi d0 qopt cot z0 var_phi cov_phi_d0 cov_phi_qopt var_d0 cov_d0_qopt var_qopt var_cot cov_cot_z0 var_z0",
        )],
        ..TableRules::new("fits", Position, &[
            CHI2,
            ("phi", Angle("var_phi")),
            ("d0", Parameter("var_d0")),
            ("qopt", Parameter("var_qopt")),
            ("cot", Parameter("var_cot")),
            ("z0", Parameter("var_z0")),
            ("var_phi var_d0 var_qopt var_cot var_z0", Relative),
            ("cov_phi_d0", Covariance("var_phi", "var_d0")),
            ("cov_phi_qopt", Covariance("var_phi", "var_qopt")),
            ("cov_d0_qopt", Covariance("var_d0", "var_qopt")),
            ("cov_cot_z0", Covariance("var_cot", "var_z0")),
        ])
    },
    TableRules::new("verdicts", Position, &[("cost", LOG_LIKELIHOOD)]),

    // Seeding and track following.
    TableRules::new("space_keys", Position, &[("key", Workspace), SORT_WORKSPACE]),
    TableRules::new("space_bins", Position, &[("first count", span("space_points", "first", "count"))]),
    TableRules::new("space_points", Columns("source"), &[("r", Rounded), ("var_r var_z", Relative)]),
    TableRules::new("seeds", Columns("bottom middle top"), &[
        ("quality", Derived(|_| SEED_WEIGHT)),
        ("z_vertex", Derived(|row| SEED_Z_MM * row.get("cot").hypot(1.0))),
        ("phi", Derived(|_| SEED_ANGLE_RAD)),
        ("cot", Derived(|row| SEED_ANGLE_RAD * (1.0 + row.get("cot").powi(2)))),
        ("qopt", Derived(|_| SEED_QOPT_PER_GEV)),
    ]),
    TableRules {
        specified_where: &[ ("n_hits", "next previous first_entry second_entry third_entry bottom middle top after_kink score")],
        ..TableRules::new("linked_hits", Position, &[("score", LOG_LIKELIHOOD), ("crowding", Relative)])
    },
    TableRules::new("track_origins", Like("tracks"), &[("z_vertex", Derived(|row| row.track_sigma("var_z0")))]),
    TableRules::new("track_ids", Columns("low high"), &[]),

    // The TPC.
    TableRules::new("pieces", Members { table: "piece_clusters", column: "cluster" }, &[
        ("first n_hits", span("piece_clusters", "first", "n_hits")),
    ]),
    TableRules::new("piece_clusters", MemberOf("pieces"), &[]),
    TableRules::new("sector_states", Position, &[
        CHI2,
        ("x", Rounded),
        ("y", Parameter("var_y")),
        ("z", Parameter("var_z")),
        ("sin", Parameter("var_sin")),
        ("cos", Derived(|row| row.get("var_sin").sqrt() / row.get("cos"))),
        ("cot", Parameter("var_cot")),
        ("qopt", Parameter("var_qopt")),
        ("var_y var_sin var_qopt var_z var_cot", Relative),
        ("cov_y_sin", Covariance("var_y", "var_sin")),
        ("cov_y_qopt", Covariance("var_y", "var_qopt")),
        ("cov_sin_qopt", Covariance("var_sin", "var_qopt")),
        ("cov_z_cot", Covariance("var_z", "var_cot")),
    ]),
    TableRules {
        sorted_by: Some("slope"),
        ..TableRules::new("by_slope", Columns("source"), &[
            ("slope", Derived(piece_slope_sigma)),
            ("qopt", Derived(piece_qopt_sigma)),
        ])
    },

    // Clusters of cells, and tracks through planes.
    TableRules { specified_where: &[("is_first", "last cluster")], ..TableRules::new("cell_links", Position, &[]) },
    TableRules::new("hits", Position, &[("x y z", Derived(|row| row.get("sigma_u"))), ("sigma_u sigma_v", Relative)]),
    TableRules::new("cluster_shapes", Position, &[("sigma_u sigma_v charge", Relative)]),
    TableRules::new("plane_states", Like("tracks"), &[
        ("x", Parameter("var_x")),
        ("y", Parameter("var_y")),
        ("z", Derived(|row| row.get("var_x").sqrt())),
        ("tx tx0", Parameter("var_tx")),
        ("ty ty0", Parameter("var_ty")),
        ("qop qop0", Parameter("var_qop")),
        ("var_x var_y var_tx var_ty var_qop var_tx0 var_ty0", Relative),
        ("cov_x_tx", Covariance("var_x", "var_tx")),
        ("cov_y_ty", Covariance("var_y", "var_ty")),
    ]),
    TableRules {
        specified_where: &[("has_residual", "residual")],
        ..TableRules::new("probes", Position, &[
            ("u track_u", Parameter("var_u")),
            ("v track_v", Parameter("var_v")),
            ("var_u var_track_u", Derived(|row| row.get("var_u"))),
            ("var_v var_track_v", Derived(|row| row.get("var_v"))),
        ])
    },

    // Tracks and vertices.
    TableRules::new("tracks", HitsOfTrack, &[
        CHI2,
        ("track_id", RowInEventOf("tracks")),
        // Without a field, pT is assumed, and follows from the direction alone.
        ("pt", Derived(|row| if row.get("charge") == 0.0 { row.get("pt") } else { row.get("pt").powi(2) * row.track_sigma("var_qopt") })),
        ("eta", Derived(|row| row.track_sigma("var_cot") / row.get("eta").cosh())),
        ("phi", Angle("var_phi")),
        ("d0", Parameter("var_d0")),
        ("z0", Parameter("var_z0")),
        ("var_phi var_d0 var_qopt var_cot var_z0", Relative),
        ("cov_phi_d0", Covariance("var_phi", "var_d0")),
        ("cov_phi_qopt", Covariance("var_phi", "var_qopt")),
        ("cov_d0_qopt", Covariance("var_d0", "var_qopt")),
        ("cov_cot_z0", Covariance("var_cot", "var_z0")),
    ]),
    TableRules::new("track_hits", Columns("track_id hit"), &[("track_id", RowInEventOf("tracks"))]),
    TableRules::new("track_couplings", Like("tracks"), &[
        ("cov_phi_cot", Derived(|row| row.track_sigma("var_phi") * row.track_sigma("var_cot"))),
        ("cov_phi_z0", Derived(|row| row.track_sigma("var_phi") * row.track_sigma("var_z0"))),
        ("cov_d0_cot", Derived(|row| row.track_sigma("var_d0") * row.track_sigma("var_cot"))),
        ("cov_d0_z0", Derived(|row| row.track_sigma("var_d0") * row.track_sigma("var_z0"))),
        ("cov_qopt_cot", Derived(|row| row.track_sigma("var_qopt") * row.track_sigma("var_cot"))),
        ("cov_qopt_z0", Derived(|row| row.track_sigma("var_qopt") * row.track_sigma("var_z0"))),
    ]),
    TableRules::new("track_keys", Position, &[SORT_WORKSPACE]),
    TableRules::new("sorted_tracks", Position, &[("variance", Rounded)]),
    TableRules::new("parents", Position, &[("parent", Workspace)]),
    TableRules {
        specified_where: &[("is_vertex", "output_row from_row to_row z weight chi2 ndof sum_pt2")],
        ..TableRules::new("vertex_fits", Position, &[
            CHI2,
            ("output_row", RowOf("vertices")),
            ("z", Derived(vertex_z_sigma)),
            ("weight", Derived(vertex_weight_sigma)),
            ("sum_pt2", Relative),
        ])
    },
    TableRules::new("vertices", FirstTrackOfVertex, &[
        CHI2,
        ("vertex_id", RowInEventOf("vertices")),
        ("z", Derived(vertex_z_sigma)),
        ("weight", Derived(vertex_weight_sigma)),
        ("sum_pt2", Relative),
    ]),
    TableRules::new("track_vertices", Position, &[("vertex_id", RowInEventOf("vertices"))]),
    TableRules::new("beam_distances", Position, &[CHI2]),
    TableRules::new("vertex_points", Like("vertices"), &[
        ("x", Parameter("var_x")),
        ("y", Parameter("var_y")),
        ("t", Parameter("var_t")),
        ("var_x var_y var_t", Relative),
        ("cov_xy", Covariance("var_x", "var_y")),
        ("cov_xz cov_yz", Derived(|row| (row.get("var_x") + row.get("var_y")).sqrt() * row.vertex_z_sigma())),
    ]),
    TableRules::new("track_impacts", Position, &[
        ("ip_vertex_id", RowInEventOf("vertices")),
        ("ip_d0", Parameter("var_ip_d0")),
        ("ip_z0", Parameter("var_ip_z0")),
        ("var_ip_d0 var_ip_z0", Relative),
    ]),
    TableRules::new("track_times", Position, &[
        ("t0 pion_t0 kaon_t0 proton_t0", Parameter("var_of_each")),
        ("var_t0 var_of_each", Relative),
        ("kaon_share proton_share", Derived(|_| 1.0)),
    ]),
    TableRules::new("secondary_vertices", Columns("vertex_id"), &[
        CHI2,
        ("x", Parameter("var_x")),
        ("y", Parameter("var_y")),
        ("z", Parameter("var_z")),
        ("mass px py pz", Derived(|_| DECAY_MOMENTUM_GEV)),
        // The inverse for nearly parallel tracks keeps few digits, and a tenth of a variance is 5 % of an error.
        ("var_x var_y var_z cov_xy cov_xz cov_yz", Derived(|row| 10.0 * (row.get("var_x") + row.get("var_y") + row.get("var_z")))),
    ]),
    TableRules::new("secondary_tracks", Columns("vertex_id track_id"), &[]),
];
