//! The built-in roles that are known by name. A role has the same GUID in every tenant.
//! <https://learn.microsoft.com/en-us/azure/role-based-access-control/built-in-roles>

/// A role that Microsoft defines.
#[derive(Clone, Copy)]
pub struct BuiltInRole {
    pub name: &'static str,
    /// Whether it can write everything, or assign roles.
    pub is_privileged: bool,
}

/// The built-in role with this GUID, if it is a common one.
pub fn built_in_role(guid: &str) -> Option<BuiltInRole> {
    let find = |roles: Roles, is_privileged| {
        let &(_, name) = (roles.iter()).find(|(own, _)| own.eq_ignore_ascii_case(guid))?;
        Some(BuiltInRole {
            name,
            is_privileged,
        })
    };
    find(PRIVILEGED, true).or_else(|| find(OTHERS, false))
}

type Roles = &'static [(&'static str, &'static str)];

/// Microsoft's category "Privileged", and then the roles of single services that may assign some roles.
/// <https://learn.microsoft.com/en-us/azure/role-based-access-control/built-in-roles/privileged>
#[rustfmt::skip]
const PRIVILEGED: Roles = &[
    ("b24988ac-6180-42a0-ab88-20f7382dd24c", "Contributor"),
    ("8e3af657-a8ff-443c-a75c-2fe8c4bcb635", "Owner"),
    ("a8889054-8d42-49c9-bc1c-52486c10e7cd", "Reservations Administrator"),
    ("f58310d9-a9f6-439a-9e8d-f62e7b41a168", "Role Based Access Control Administrator"),
    ("18d7d88d-d35e-4fb5-a5c3-7773c20a72d9", "User Access Administrator"),

    ("95dd08a6-00bd-4661-84bf-f6726f83a4d0", "Azure Container Storage Contributor"),
    ("95de85bd-744d-4664-9dde-11430bc34793", "Azure Container Storage Owner"),
    ("92b92042-07d9-4307-87f7-36a593fc5850", "Azure File Sync Administrator"),
    ("1cfa4eac-9a23-481c-a793-bfb6958e836b", "Azure Migrate Execute Expert"),
    ("fd8ea4d5-6509-4db0-bada-356ab233b4fa", "Azure Migrate Owner"),
    ("5a382001-fe36-41ff-bba4-8bf06bd54da9", "Azure Sphere Owner"),
    ("bda0d508-adf1-4af0-9c28-88919fc3ae06", "Azure Stack HCI Administrator"),
    ("8480c0f0-4509-4229-9339-7c10018cb8c4", "Defender CSPM Storage Scanner Operator"),
    ("0f641de8-0b88-4198-bdef-bd8b45ceba96", "Defender for Storage Scanner Operator"),
    ("8b54135c-b56d-4d72-a534-26097cfdc8d8", "Key Vault Data Access Administrator"),
    ("4e50c84c-c78e-4e37-b47e-e60ffea0a775", "Service Group Administrator"),
    ("66f75aeb-eabe-4b70-9f1e-c350c4c9ad04", "Virtual Machine Data Access Administrator"),
];

/// Those that Azure's landing zones and their policies assign, and others in common use.
#[rustfmt::skip]
const OTHERS: Roles = &[
    ("7f951dda-4ed3-4680-a7ca-43fe172d538d", "AcrPull"),
    ("8311e382-0749-4cb8-b61a-304f252e45ec", "AcrPush"),
    ("312a565d-c81f-4fd8-895a-4e21e48d571c", "API Management Service Contributor"),
    ("5ae67dd6-50cb-40e7-96ff-dc2bfa4b606b", "App Configuration Data Owner"),
    ("516239f1-63e1-4d78-a4de-a74fb236a071", "App Configuration Data Reader"),
    ("ae349356-3a1b-4a5e-921d-050484c6347e", "Application Insights Component Contributor"),
    ("f353d9bd-d4a6-484e-a77a-8050b599b867", "Automation Contributor"),
    ("d3881f73-407a-4167-8283-e981cbba0404", "Automation Operator"),
    ("b64e21ea-ac4e-4cdf-9dc9-5b892992bee7", "Azure Connected Machine Onboarding"),
    ("cd570a14-e51a-42ad-bac8-bafd67325302", "Azure Connected Machine Resource Administrator"),
    ("f526a384-b230-433a-b45c-95f59c4a2dec", "Azure Event Hubs Data Owner"),
    ("a638d3c7-ab3a-418d-83e6-5f17a39d4fde", "Azure Event Hubs Data Receiver"),
    ("2b629674-e913-4c01-ae53-ef4638d8f975", "Azure Event Hubs Data Sender"),
    ("0ab0b1a8-8aac-4efd-b8c2-3ee1fb270be8", "Azure Kubernetes Service Cluster Admin Role"),
    ("4abbcc35-e782-43d8-92c5-2d3f1bd2253f", "Azure Kubernetes Service Cluster User Role"),
    ("ed7f3fbd-7b88-4dd4-9017-9adb7ce333f8", "Azure Kubernetes Service Contributor Role"),
    ("18ed5180-3e48-46fd-8541-4ea054d57064", "Azure Kubernetes Service Policy Add-on Deployment"),
    ("3498e952-d568-435e-9b2c-8d77e338d7f7", "Azure Kubernetes Service RBAC Admin"),
    ("b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b", "Azure Kubernetes Service RBAC Cluster Admin"),
    ("7f6c6a51-bcf8-42ba-9220-52d62157d7db", "Azure Kubernetes Service RBAC Reader"),
    ("a7ffa36f-339b-4b5c-8bdf-e2c188b2c0eb", "Azure Kubernetes Service RBAC Writer"),
    ("090c5cfd-751d-490a-894a-3ce6f1109419", "Azure Service Bus Data Owner"),
    ("4f6d3b9b-027b-4f4c-9142-0e5a2a2247e0", "Azure Service Bus Data Receiver"),
    ("69a216fc-b8fb-44d8-bc22-1f3c2cd27a39", "Azure Service Bus Data Sender"),
    ("5e467623-bb1f-42f4-a55d-6e525e11384b", "Backup Contributor"),
    ("00c29273-979b-4161-815c-10b084fb9324", "Backup Operator"),
    ("a795c7a0-d4a2-40c1-ae25-d81f01202912", "Backup Reader"),
    ("fa23ad8b-c56e-40d8-ac0c-ce449e1d2c64", "Billing Reader"),
    ("25fbc0a9-bd7c-42a3-aa1a-3b75d497ee68", "Cognitive Services Contributor"),
    ("a001fd3d-188f-4b5d-821b-7da978bf7442", "Cognitive Services OpenAI Contributor"),
    ("5e0bd9bd-7b93-4f28-af87-19fc36ad61bd", "Cognitive Services OpenAI User"),
    ("a97b65f3-24c7-4388-baec-2e87135dc908", "Cognitive Services User"),
    ("fbdf93bf-df7d-467e-a4d2-9458aa1360c8", "Cosmos DB Account Reader Role"),
    ("230815da-be43-4aae-9cb4-875f7bd000aa", "Cosmos DB Operator"),
    ("434105ed-43f6-45c7-a02f-909b2ba83430", "Cost Management Contributor"),
    ("72fafb9e-0641-4937-9268-a91bfd8191a3", "Cost Management Reader"),
    ("673868aa-7521-48a0-acc6-0f60742d39f5", "Data Factory Contributor"),
    ("082f0a83-3be5-4ba1-904c-961cca79b387", "Desktop Virtualization Contributor"),
    ("e307426c-f9b6-4e81-87de-d99efb3c32bc", "Desktop Virtualization Host Pool Contributor"),
    ("1d18fff3-a72a-46b5-b4a9-0b38a3cd7e63", "Desktop Virtualization User"),
    ("21efdde3-836f-432b-bf3d-3e8e734d4b2b", "Desktop Virtualization Workspace Contributor"),
    ("befefa01-2a29-4197-83a8-272ff33ce314", "DNS Zone Contributor"),
    ("5bd9cd88-fe45-4216-938b-f97437e15450", "DocumentDB Account Contributor"),
    ("1e241071-0855-49ea-94dc-649edcd759de", "EventGrid Contributor"),
    ("088ab73d-1256-47ae-bea9-9de8e7131f31", "Guest Configuration Resource Contributor"),
    ("350f8d15-c687-4448-8ae1-157740a3936d", "Hierarchy Settings Administrator"),
    ("00482a5a-887f-4fb3-b363-3b7fe8e74483", "Key Vault Administrator"),
    ("a4417e6f-fecd-4de8-b567-7b0420556985", "Key Vault Certificates Officer"),
    ("f25e0fa2-a7c8-4377-a976-54943a77a395", "Key Vault Contributor"),
    ("14b46e9e-c2b7-41b4-b07b-48a6ebf60603", "Key Vault Crypto Officer"),
    ("e147488a-f6f5-4113-8e2d-b22465e65bf6", "Key Vault Crypto Service Encryption User"),
    ("12338af0-0e69-4776-bea7-57ae8d297424", "Key Vault Crypto User"),
    ("21090545-7ca7-4776-b22c-e363652d74d2", "Key Vault Reader"),
    ("b86a8fe4-44ce-4948-aee5-eccb2c155cd7", "Key Vault Secrets Officer"),
    ("4633458b-17de-408a-b874-0445c86b69e6", "Key Vault Secrets User"),
    ("5e93ba01-8f92-4c7a-b12a-801e3df23824", "Kubernetes Agent Operator"),
    ("85cb6faf-e071-4c9b-8136-154b5a04f717", "Kubernetes Extension Contributor"),
    ("92aaf0da-9dab-42b6-94a3-d43ce8d16293", "Log Analytics Contributor"),
    ("73c42c96-874c-492b-b04d-ab87d138a893", "Log Analytics Reader"),
    ("87a39d53-fc1b-424a-814c-f7e04687dc9e", "Logic App Contributor"),
    ("18500a29-7fe2-46b2-a342-b16a415e101d", "Managed HSM contributor"),
    ("e40ec5ca-96e0-45a2-b4ff-59039f2c2b59", "Managed Identity Contributor"),
    ("f1a07417-d97a-45cb-824c-7a7467783830", "Managed Identity Operator"),
    ("5d58bcaf-24a5-4b20-bdb6-eed9f69fbe4c", "Management Group Contributor"),
    ("ac63b705-f282-497d-ac71-919bf39d939d", "Management Group Reader"),
    ("f4c81013-99ee-4d62-a7ee-b3f1f648599a", "Microsoft Sentinel Automation Contributor"),
    ("ab8e14d6-4a74-4a29-9ba8-549422addade", "Microsoft Sentinel Contributor"),
    ("8d289c81-5878-46d4-8554-54e1e3d8b5cb", "Microsoft Sentinel Reader"),
    ("3e150937-b8fe-4cfb-8069-0eaf05ecd056", "Microsoft Sentinel Responder"),
    ("749f88d5-cbae-40b8-bcfc-e573ddc772fa", "Monitoring Contributor"),
    ("3913510d-42f4-4e42-8a64-420c390055eb", "Monitoring Metrics Publisher"),
    ("47be4a87-7950-4631-9daf-b664a405f074", "Monitoring Policy Contributor"),
    ("43d0d8ad-25c7-4714-9337-8ba259a9fe05", "Monitoring Reader"),
    ("4d97b98b-1d4f-4787-a291-c67834d212e7", "Network Contributor"),
    ("b12aa53e-6015-4669-85d0-8515ebb3ae7f", "Private DNS Zone Contributor"),
    ("acdd72a7-3385-48ef-bd42-f606fba81ae7", "Reader"),
    ("c12c1c16-33a1-487b-954d-41c89c60f349", "Reader and Data Access"),
    ("e0f68234-74aa-48ed-b826-c38b57376e17", "Redis Cache Contributor"),
    ("36243c78-bf99-498c-9df9-86d9f8d28608", "Resource Policy Contributor"),
    ("8ebe5a00-799e-43f5-93ac-243d3dce84a7", "Search Index Data Contributor"),
    ("1407120a-92aa-4202-b7e9-c0e197c71c8f", "Search Index Data Reader"),
    ("7ca78c08-252a-4471-8644-bb5ff32d4ba0", "Search Service Contributor"),
    ("fb1c8493-542b-48eb-b624-b4c8fea62acd", "Security Admin"),
    ("39bc4728-0917-49c7-9d2c-d95423bc2eb4", "Security Reader"),
    ("6670b86e-a3f7-4917-ac9b-5d6ab1be4567", "Site Recovery Contributor"),
    ("9b7fa17d-e63e-47b0-bb0a-15c516ac86ec", "SQL DB Contributor"),
    ("4939a1f6-9ae0-4e48-a1e0-f2cbe897382d", "SQL Managed Instance Contributor"),
    ("056cd41c-7e88-42e1-933e-88ba6a50c9c3", "SQL Security Manager"),
    ("6d8ee4ec-f05a-4a1d-8b00-a9b17e38b437", "SQL Server Contributor"),
    ("17d1049b-9a84-46fb-8f53-869881c3d3ab", "Storage Account Contributor"),
    ("81a9662b-bebf-436f-a333-f67b29880f12", "Storage Account Key Operator Service Role"),
    ("ba92f5b4-2d11-453d-a403-e96b0029c9fe", "Storage Blob Data Contributor"),
    ("b7e6dc6d-f1e8-4753-8033-0f276bb0955b", "Storage Blob Data Owner"),
    ("2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", "Storage Blob Data Reader"),
    ("69566ab7-960f-475b-8e7c-b3118f30c6bd", "Storage File Data Privileged Contributor"),
    ("0c867c2a-1d8c-454a-a3db-ab2ea1bdc8bb", "Storage File Data SMB Share Contributor"),
    ("974c5e8b-45b9-4653-ba55-5f855dd0fb88", "Storage Queue Data Contributor"),
    ("19e7f393-937e-4f77-808e-94535e297925", "Storage Queue Data Reader"),
    ("0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3", "Storage Table Data Contributor"),
    ("76199698-9eea-4c19-bc75-cec21354c6b6", "Storage Table Data Reader"),
    ("cfd33db0-3dd1-45e3-aa9d-cdbdf3b6f24e", "Support Request Contributor"),
    ("4a9ae827-6dc8-4573-8ac7-8239d42aa03f", "Tag Contributor"),
    ("392ae280-861d-42bd-9ea5-08ee6d83b80e", "Template Spec Reader"),
    ("1c0163c0-47e6-4577-8991-ea5c82e286e4", "Virtual Machine Administrator Login"),
    ("9980e02c-c2be-4d73-94e8-173b1dc7cf3c", "Virtual Machine Contributor"),
    ("fb879df8-f326-4884-b1cf-06f3ad86be52", "Virtual Machine User Login"),
    ("2cc479cb-7b4d-49a8-b449-8c00fd0f0a4b", "Web Plan Contributor"),
    ("de139f84-1756-47ae-9be6-808fbbe84772", "Website Contributor"),
];
