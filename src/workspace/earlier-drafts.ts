/* FORWARD */ export { type AdoptionOffer as Offer } from './moved-project.ts';
/* FORWARD */ export { readRepositoryIds as readKinship } from './moved-project.ts';
/* FORWARD */ export { listOtherStates } from './moved-project.ts';
/* FORWARD */ export { withDrafts } from './moved-project.ts';
/* FORWARD */ export { findOffers } from './moved-project.ts';
/* FORWARD */ export { dismissOffers } from './moved-project.ts';
/* FORWARD */ export { unlessDismissed } from './moved-project.ts';
/* FORWARD */ export { describeOffer } from './moved-project.ts';
/* FORWARD */ export { describeHoldings } from './moved-project.ts';
