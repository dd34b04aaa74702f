//! A MICRAST model, for people to read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Micrast;
use crate::extraction::filter::Dropped;
use crate::extraction::segments::Segment;
use crate::ml::cluster::Clusterer;
use crate::ml::network::{Device, Shape};

/// Empty for a model with no networks.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = MicrastSummary)]
pub struct Summary {
    /// The attributes that define the segments.
    pub attributes: Vec<String>,
    pub dropped: Vec<Dropped>,
    pub clustering: Option<Clusterer>,
    pub segments: Vec<TrainedSegment>,
    pub network: Option<Shape>,
    /// Where the networks were trained.
    pub device: Option<Device>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TrainedSegment {
    #[serde(flatten)]
    pub segment: Segment,
    /// Its share of the target.
    pub load_share: f64,
    /// Whether its own network beat the shared one in validation, and so was kept.
    pub own_network: bool,
}

impl Micrast {
    pub fn summary(&self) -> Summary {
        let segments = self.segmentation.segments.iter().enumerate().map(|(index, segment)| TrainedSegment {
            segment: segment.clone(),
            load_share: self.load_shares[index],
            own_network: self.tuned[index],
        });
        Summary {
            attributes: self.segmentation.attributes.clone(),
            dropped: self.segmentation.dropped.clone(),
            clustering: self.segmentation.method,
            segments: segments.collect(),
            network: Some(self.shape),
            device: Some(self.device),
        }
    }
}
