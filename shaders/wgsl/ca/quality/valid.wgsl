// Tests that all numbers of a fit are finite and all its variances positive. One NaN or infinity spoils the sum.
fn is_valid_fit(fit: Fit) -> bool {
    let variances = fit.var_phi + fit.var_d0 + fit.var_qopt + fit.var_cot + fit.var_z0;
    let covariances = fit.cov_phi_d0 + fit.cov_phi_qopt + fit.cov_d0_qopt + fit.cov_cot_z0;
    let smallest = min(min(min(fit.var_phi, fit.var_d0), min(fit.var_qopt, fit.var_cot)), fit.var_z0);
    let sum = variances + covariances + fit.chi2 + fit.phi + fit.d0 + fit.qopt + fit.cot + fit.z0;
    return is_finite(sum) && smallest > 0.0;
}
