use super::Ignored;

request!("Emulation.setFocusEmulationEnabled" => SetFocusEmulationEnabled { enabled: bool } -> Ignored);
request!("Emulation.setDeviceMetricsOverride" => SetDeviceMetricsOverride {
    width: u32,
    height: u32,
    /// Zero keeps the screen's own.
    device_scale_factor: u32,
    mobile: bool,
} -> Ignored);
request!("Emulation.clearDeviceMetricsOverride" => ClearDeviceMetricsOverride {} -> Ignored);
